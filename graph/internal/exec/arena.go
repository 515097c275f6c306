package exec

import (
	"fmt"
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/hipgo"
)

// alignment suits every device's widest access.
const alignment = 256

// layOut gives each buffer of a binding its offset, so that those of steps that the
// schedule may run together are apart, and returns the arena's size.
func layOut(b *lower.Binding, s schedule) (int, error) {
	lastStep := make(map[*lower.Buffer]int, len(b.Buffers))
	for i, step := range b.Steps {
		eachBuffer(b, step, func(buffer *lower.Buffer) { lastStep[buffer] = max(lastStep[buffer], s.turns[i].until) })
	}
	var a arena
	ending := make([][]*lower.Buffer, len(b.Steps))
	for i, step := range b.Steps {
		eachBuffer(b, step, func(buffer *lower.Buffer) {
			if last, isNew := lastStep[buffer]; isNew {
				buffer.Offset, ending[last] = a.take(buffer.Bytes), append(ending[last], buffer)
				delete(lastStep, buffer)
			}
		})
		if a.size > math.MaxInt/4 {
			return 0, fmt.Errorf("%w: these shapes need more memory than can be addressed", hipgo.ErrOutOfMemory)
		}
		for _, buffer := range ending[i] {
			if !buffer.Kept {
				a.release(buffer.Offset, buffer.Bytes)
			}
		}
	}
	return a.size, nil
}

// eachBuffer visits the buffers in b's arena that a step touches.
func eachBuffer(b *lower.Binding, step *lower.Step, visit func(*lower.Buffer)) {
	for _, operands := range [2][]lower.Operand{step.Writes, step.Reads} {
		for i := range operands {
			if buffer := operands[i].Buffer; buffer != nil && buffer.Region == b.Arena() && buffer.Bytes > 0 {
				visit(buffer)
			}
		}
	}
}

// arena is a best-fit allocator of offsets.
type arena struct {
	size int
	gaps []gap // in order, and never adjacent
}

type gap struct{ start, end int }

func aligned(bytes int) int { return (bytes + alignment - 1) / alignment * alignment }

func (a *arena) take(bytes int) (offset int) {
	bytes = aligned(bytes)
	best := -1
	for i, g := range a.gaps {
		if room := g.end - g.start; room >= bytes && (best < 0 || room < a.gaps[best].end-a.gaps[best].start) {
			best = i
		}
	}
	if best < 0 { // grow, from the last gap if that is at the end
		if len(a.gaps) == 0 || a.gaps[len(a.gaps)-1].end < a.size {
			a.gaps = append(a.gaps, gap{a.size, a.size})
		}
		best = len(a.gaps) - 1
		a.size = a.gaps[best].start + bytes
		a.gaps[best].end = a.size
	}
	offset = a.gaps[best].start
	if a.gaps[best].start += bytes; a.gaps[best].start == a.gaps[best].end {
		a.gaps = slices.Delete(a.gaps, best, best+1)
	}
	return offset
}

func (a *arena) release(offset, bytes int) {
	freed := gap{offset, offset + aligned(bytes)}
	first, _ := slices.BinarySearchFunc(a.gaps, offset, func(g gap, offset int) int { return g.start - offset })
	end := first
	if end < len(a.gaps) && a.gaps[end].start == freed.end {
		freed.end, end = a.gaps[end].end, end+1
	}
	if first > 0 && a.gaps[first-1].end == freed.start {
		freed.start, first = a.gaps[first-1].start, first-1
	}
	a.gaps = slices.Replace(a.gaps, first, end, freed)
}

// ArenaBytes returns the size of the largest idle session's arenas together.
func (p *Program) ArenaBytes() (most int) {
	p.running.RLock()
	defer p.running.RUnlock()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, s := range p.idle {
		bytes := 0
		for _, h := range s.homes[p.ArenaRegion(0):] {
			if h.device != nil {
				bytes += h.device.Len()
			}
		}
		most = max(most, bytes)
	}
	return most
}
