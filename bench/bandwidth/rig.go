package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A rig has a few large buffers, which all workloads share. It keeps the first error.
type rig struct {
	dev           *hipgo.Device
	h             *tensile.Handle
	dtype         tensor.DType
	bytes, rounds int
	large         [5]hipgo.Span
	err           error
}

// The large buffers. The first two hold noise, and nothing writes them.
const (
	firstInput = iota
	secondInput
	firstOutput
	secondOutput
	spare
)

func newRig(dev *hipgo.Device, dtype tensor.DType, bytes, rounds int) *rig {
	r := &rig{dev: dev, dtype: dtype, bytes: bytes, rounds: rounds}
	r.h, r.err = tensile.NewHandle(dev)
	for i := range r.large {
		l := tensor.Dense(dtype, bytes/dtype.Size())
		if i == spare {
			l = tensor.Dense(tensor.Float32, l.Len())
		}
		r.large[i] = r.noise(l, -1, 1).Span()
	}
	return r
}

func (r *rig) ok(err error) bool {
	r.err = cmp.Or(r.err, err)
	return r.err == nil
}

func (r *rig) view(buffer int, l tensor.Layout) tensor.Tensor { return tensor.View(r.large[buffer], l) }

// noise returns a new tensor without gaps, whose values lie between two bounds. They repeat after a while.
func (r *rig) noise(l tensor.Layout, low, high float32) tensor.Tensor {
	buffer, err := r.dev.Alloc(l.Extent())
	if !r.ok(err) {
		return tensor.Tensor{}
	}
	values := make([]float32, min(l.Len(), 1<<20-3))
	for i := range values {
		values[i] = low + (high-low)*rand.Float32()
	}
	period := tensor.New(l.DType(), len(values))
	r.ok(tensile.Copy(nil, period, tensor.From(values)))
	for offset := 0; offset < l.Extent() && r.err == nil; offset += period.Extent() {
		length := min(period.Extent(), l.Extent()-offset)
		to, toErr := buffer.Span().Slice(offset, length)
		from, fromErr := period.Span().Slice(0, length)
		r.ok(cmp.Or(toErr, fromErr, r.h.Stream().Copy(to, from)))
	}
	return tensor.View(buffer.Span(), l)
}

// copy is the peer: the driver's copy, or on the CPU Go's, on as many threads.
func (r *rig) copy() error {
	if r.dev.Target().IsGPU() {
		return r.h.Stream().Copy(r.large[firstOutput], r.large[firstInput])
	}
	to, toErr := r.large[firstOutput].Bytes()
	from, fromErr := r.large[firstInput].Bytes()
	var group sync.WaitGroup
	threads := r.dev.Target().Units
	for i := range threads {
		first, end := i*len(to)/threads, (i+1)*len(to)/threads
		group.Go(func() { copy(to[first:end], from[first:end]) })
	}
	group.Wait()
	return cmp.Or(toErr, fromErr)
}

// race lets calls take turns, and returns the least seconds that each took. The turns of each are
// spread over the whole race, so that a neighbour who is busy for a second spoils no figure.
func (r *rig) race(calls ...func() error) []float64 {
	repeats := 1
	if r.dev.Target().IsGPU() { // back to back, so that waiting for the last one counts for little
		repeats = 10
	}
	least := slices.Repeat([]float64{math.Inf(1)}, len(calls))
	for round := range 1 + r.rounds {
		for side, call := range calls {
			start := time.Now()
			for i := 0; i < repeats && r.err == nil; i++ {
				r.ok(call())
			}
			if r.ok(r.h.Sync()); round > 0 { // the first turn compiles, and grows the workspace
				least[side] = min(least[side], time.Since(start).Seconds()/float64(repeats))
			}
		}
	}
	return least
}

// compare checks that a chain gave the same result both ways, up to rounding.
func (r *rig) compare(c chain) {
	fused, separate := c.results[0], c.results[1]
	difference, err := dnn.NewElementwise(r.dev, dnn.ElementwiseDesc{Op: dnn.AddTensors, A: fused.Layout, B: separate.Layout, C: fused.Layout})
	if !r.ok(err) || !r.ok(difference.Forward(r.h, dnn.ElementwiseArgs{A: fused, B: separate, C: fused, Factors: &dnn.ElementwiseFactors{A: 1, B: -1}})) {
		return
	}
	tolerance := 1e-4
	if r.dtype == tensor.Float16 {
		tolerance = 1e-2
	}
	off, offErr := dnn.CheckNumerics(r.h, fused)
	size, sizeErr := dnn.CheckNumerics(r.h, separate)
	if r.ok(cmp.Or(offErr, sizeErr)) && (!off.Finite() || max(off.Max, -off.Min) > tolerance*max(size.Max, -size.Min)) {
		r.err = fmt.Errorf("%s: the results have %v, and their differences %v", c.name, size, off)
	}
}

type twoWay[Args any] interface {
	Forward(*tensile.Handle, Args) error
	Backward(*tensile.Handle, Args) error
}

// calls plans a primitive, and returns its two directions.
func calls[Desc, Args any, Plan twoWay[Args]](r *rig, newPlan func(*hipgo.Device, Desc, ...tensile.Option) (Plan, error), d Desc, args Args) (forward, backward func() error) {
	plan, err := newPlan(r.dev, d)
	r.ok(err)
	return func() error { return plan.Forward(r.h, args) }, func() error { return plan.Backward(r.h, args) }
}
