package lower

import (
	"math"
	"slices"

	"github.com/shale-go/shale/tensile/tensor"
)

// Sequence finds what each step must follow, and merges maps that are alike and independent,
// such as the copies of a decoder's caches, into one step and so into one launch. It is for
// devices that run steps side by side, and must come before the memory is planned.
func (b *Binding) Sequence() {
	steps, uses, latest := b.Steps[:0], ledger{}, map[*planned]int{}
	for _, s := range b.Steps {
		s.After = uses.conflicts(s)
		place, alike := latest[s.planned]
		// Moved up, a result in the arena would take its memory for longer.
		if alike && s.merges && slices.Max(append(s.After, -1)) < place && (place == len(steps)-1 || !b.owns(s.Writes[0].Buffer)) {
			first := steps[place]
			first.Writes, first.Reads = append(first.Writes, s.Writes...), append(first.Reads, s.Reads...)
			first.After = append(first.After, s.After...)
		} else {
			place, steps = len(steps), append(steps, s)
			latest[s.planned], s.Reads = place, slices.Clip(s.Reads)
		}
		uses.note(s, place)
	}
	b.Steps = steps
}

// A ledger has the uses of each buffer that has been written. No step writes a buffer that was there before it.
type ledger map[*Buffer]*history

type history struct{ writes, reads []use }

// A use is a step's place, and what it touches. Nil stands for the whole buffer.
type use struct {
	step int
	part *Operand
}

// mostUses bounds the comparisons for one write. Past it, the write follows all uses and stands for them.
const mostUses = 32

func (h *history) isLong() bool { return len(h.writes)+len(h.reads) > mostUses }

// conflicts returns the steps that write what s touches, or read what it writes.
func (l ledger) conflicts(s *Step) (steps []int) {
	meet := func(uses []use, o *Operand, regardless bool) {
		for _, u := range uses {
			if regardless || u.part == nil || !u.part.isApartFrom(o) {
				steps = append(steps, u.step)
			}
		}
	}
	for i := range s.Reads {
		if h := l[s.Reads[i].Buffer]; h != nil {
			meet(h.writes, &s.Reads[i], false)
		}
	}
	for i := range s.Writes {
		if h := l[s.Writes[i].Buffer]; h != nil {
			meet(h.writes, &s.Writes[i], h.isLong())
			meet(h.reads, &s.Writes[i], h.isLong())
		}
	}
	return steps
}

func (l ledger) note(s *Step, place int) {
	for i := range s.Writes {
		switch o, h := &s.Writes[i], l[s.Writes[i].Buffer]; {
		case o.Buffer == nil:
		case h == nil:
			l[o.Buffer] = &history{writes: []use{{place, o}}}
		case h.isLong():
			*h = history{writes: []use{{place, nil}}}
		default:
			h.writes = append(h.writes, use{place, o})
		}
	}
	for i := range s.Reads {
		if h := l[s.Reads[i].Buffer]; h != nil {
			h.reads = append(h.reads, use{place, &s.Reads[i]})
		}
	}
}

// isApartFrom reports whether two views of one buffer are sure to share no byte. That is
// so if one ends before the other starts, either at all or within every period of some stride.
func (o *Operand) isApartFrom(other *Operand) bool {
	if o.Layout == other.Layout && o.origin == other.origin {
		return false
	}
	a, b := o.lattice(), other.lattice()
	for _, period := range a.strides[:a.rank] {
		gap := ((b.start-a.start)%period + period) % period
		if a.reach(period) <= gap && gap+b.reach(period) <= period {
			return true
		}
	}
	return a.start+a.reach(math.MaxInt) <= b.start || b.start+b.reach(math.MaxInt) <= a.start
}

// A lattice is where a view's elements lie, in bytes. It has only the axes that move, and their strides are positive.
type lattice struct {
	start, element, rank int
	steps, strides       [tensor.MaxRank]int
}

func (o *Operand) lattice() (l lattice) {
	l.element = o.DType().Size()
	l.start = o.origin * l.element
	for axis := range o.Rank() {
		if steps, stride := o.Dim(axis)-1, o.Stride(axis)*l.element; steps > 0 && stride != 0 {
			l.start += min(steps*stride, 0)
			l.steps[l.rank], l.strides[l.rank] = steps, max(stride, -stride)
			l.rank++
		}
	}
	return l
}

// reach returns the bytes that l reaches over, leaving out steps of whole periods.
func (l *lattice) reach(period int) int {
	bytes := l.element
	for axis, stride := range l.strides[:l.rank] {
		if stride < period || stride%period != 0 {
			bytes += l.steps[axis] * stride
		}
	}
	return bytes
}
