// Package cover finds the kernels that a program needs at whatever sizes it is given.
//
// Kernels take sizes as arguments, but a size decides among a few variants: by
// being 1, by its factors of two, and by its magnitude. Which matter, and how
// the sizes must relate, only binding knows. So sizes of all those kinds are
// drawn and rehearsed, until new kernels have stopped turning up.
package cover

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/shale-go/shale/graph/internal/exec"
	"github.com/shale-go/shale/hipgo"
)

const (
	// A sweep ends after so many complete runs in a row with no new kernel, or so many draws.
	quietRuns = 250
	maxDraws  = 5000
	// Larger values and longer loops are left to samples.
	maxBytes    = 1 << 30
	maxSegments = 1000
)

// An Axis is one of an input's.
type Axis struct {
	Input string
	Index int
}

// Sweep rehearses p, whose device is the recorder's. Axes of one name get one size. It
// fails if no run was complete. The draws are seeded, so a sweep always finds the same kernels.
func Sweep(ctx context.Context, p *exec.Program, recorder *hipgo.Recorder, names map[Axis]string) (err error) {
	random := rand.New(rand.NewPCG(1, 1))
	complete := false
	for i, quiet := 0, 0; i < maxDraws && quiet < quietRuns && ctx.Err() == nil; i++ {
		d := draw{Rand: random, names: names, named: map[string]int{}, bits: []float64{3, 6, 9, 12, 20}[i%5]}
		known := recorder.Len()
		if i == 0 {
			d.bits = 0 // all ones, as a first trial of a model often is
		}
		failure := p.Rehearse(ctx, exec.Script{Size: d.axis, Read: d.read, MaxBytes: maxBytes, MaxSegments: maxSegments})
		if len(d.drawn) == 0 {
			return failure // nothing varies
		}
		if failure == nil {
			complete, quiet = true, quiet+1
		} else if d.bits < 12 {
			err = failure
		}
		if recorder.Len() > known {
			quiet = 0
		}
	}
	if complete {
		return nil
	}
	return err
}

// A draw is the sizes of one run.
type draw struct {
	*rand.Rand
	names map[Axis]string
	named map[string]int
	bits  float64 // bounds a new size
	drawn []int
}

func (d *draw) axis(input string, index int) int {
	name := d.names[Axis{input, index}]
	size, ok := d.named[name]
	if !ok {
		size = d.size()
	}
	if name != "" {
		d.named[name] = size
	}
	return size
}

// read invents sizes, or a loop's condition.
func (d *draw) read(into []byte) {
	for size := range slices.Chunk(into, 8) {
		if len(size) == 1 {
			size[0] = byte(min(d.size()-1, 1)) & 1
		} else {
			binary.NativeEndian.PutUint64(size, uint64(d.size()))
		}
	}
}

func (d *draw) size() int {
	size := 1
	if d.bits > 0 {
		size = d.anySize()
	}
	d.drawn = append(d.drawn, size)
	return size
}

func (d *draw) anySize() int {
	earlier := func() int { return d.drawn[d.IntN(len(d.drawn))] }
	switch kind := d.IntN(20); {
	case kind < 1:
		return 0
	case kind < 6:
		return 1
	// Models tie sizes together: two inputs' batches, or a mask to a cache and the new tokens.
	case kind < 8 && len(d.drawn) > 0:
		return earlier()
	case kind < 10 && len(d.drawn) > 1:
		return min(earlier()+earlier(), maxBytes)
	case kind < 12 && len(d.drawn) > 1:
		last := d.drawn[len(d.drawn)-1]
		return max(last-earlier(), 0)
	}
	size, multiple := int(math.Exp2(1+d.Float64()*(d.bits-1))), 1
	if d.IntN(2) == 0 {
		multiple <<= 1 + d.IntN(6)
	}
	return (size + multiple - 1) / multiple * multiple
}
