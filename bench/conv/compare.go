//go:build onednn

package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A testCase is one layer in one direction.
type testCase struct {
	layer
	*settings
	direction dnn.ConvDirection
	x, w, y   []float32 // channels-last
}

// A result is how a case went.
type result struct {
	ours, theirs time.Duration
	solver, peer string
	flops        float64
	ranking      []dnn.ConvSolver // if find was asked for
}

// newTensor returns random numbers, aligned as oneDNN's own are.
func newTensor(dev *hipgo.Device, shape ...int) (tensor.Tensor, []float32, *hipgo.Buffer, error) {
	l := dnn.ChannelsLast(tensor.Float32, shape...)
	buffer, err := dev.Alloc(l.Extent())
	if err != nil {
		return tensor.Tensor{}, nil, nil, err
	}
	data, err := tensor.Data[float32](tensor.View(buffer.Span(), tensor.Dense(tensor.Float32, l.Len())))
	random := rand.New(rand.NewPCG(1, uint64(len(data))))
	for i := range data {
		data[i] = 2*random.Float32() - 1
	}
	return tensor.View(buffer.Span(), l), data, buffer, err
}

func (c *testCase) compare(h *tensile.Handle) (r result, err error) {
	var a dnn.ConvArgs
	for _, t := range []struct {
		tensor *tensor.Tensor
		data   *[]float32
		shape  []int
	}{
		{&a.X, &c.x, []int{c.batch, c.in, c.size, c.size}},
		{&a.W, &c.w, []int{c.out, c.in / c.groups, c.taps, c.taps}},
		{&a.Y, &c.y, []int{c.batch, c.out, c.positions(), c.positions()}},
	} {
		var buffer *hipgo.Buffer
		if *t.tensor, *t.data, buffer, err = newTensor(h.Device(), t.shape...); err != nil {
			return r, err
		}
		defer buffer.Close()
	}
	a.DX, a.DW, a.DY = a.X, a.W, a.Y
	d := dnn.ConvDesc{
		X: a.X.Layout, W: a.W.Layout, Y: a.Y.Layout, Groups: c.groups, Stride: []int{c.stride, c.stride}, Pad: []int{c.taps / 2, c.taps / 2},
		Direction: c.direction, PackedW: c.direction != dnn.ConvBackwardWeights, Exact: c.exact,
	}
	if d.PackedW {
		if a.PackedW, err = dnn.PackFilter(h, d, a.W); err != nil {
			return r, err
		}
		defer a.PackedW.Close()
	}
	if c.find {
		if r.ranking, err = dnn.FindConv(context.Background(), h.Device(), d); err != nil {
			return r, err
		}
	}
	plan, err := dnn.NewConv(h.Device(), d)
	if err != nil {
		return r, err
	}
	r.solver, r.flops = plan.Solver(), 2*float64(len(c.y))*float64(len(c.w)/c.out)
	run := plan.Backward
	if c.direction == dnn.ConvForward {
		run = plan.Forward
	}
	return r, c.race(&r, func() error { return run(h, a) })
}

// race times shale and its peer in turns, and compares their results.
func (c *testCase) race(r *result, run func() error) error {
	p, err := openPeer(c)
	if err != nil {
		return err
	}
	r.peer = p.name()
	ours := func(runs int) (_ time.Duration, err error) {
		start := time.Now()
		for i := 0; i < runs && err == nil; i++ {
			err = run()
		}
		return time.Since(start) / time.Duration(runs), err
	}
	var times [2][]time.Duration
	for range c.rounds {
		for i, contender := range []func(int) (time.Duration, error){ours, p.time} {
			took, err := c.turn(contender)
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	r.ours, r.theirs = slices.Min(times[0]), slices.Min(times[1])
	got := [][]float32{c.y, c.x, c.w}[c.direction]
	want := make([]float32, len(got))
	p.close(want)
	return agree(got, want)
}

// turn lets the other's threads stop spinning, warms up, and returns the time of a run.
func (c *testCase) turn(contender func(runs int) (time.Duration, error)) (time.Duration, error) {
	length := 3 * time.Millisecond
	if c.threads > 1 { // woken threads share a core until the system spreads them
		length *= 8
		time.Sleep(length / 2)
	}
	runs := 1
	for start := time.Now(); time.Since(start) < length; runs++ {
		if _, err := contender(1); err != nil {
			return 0, err
		}
	}
	return contender(max(runs-1, 1))
}

func agree(got, want []float32) error {
	const tolerance = 1e-4 // of the largest result
	var worst, largest float64
	for i := range got {
		worst, largest = max(worst, math.Abs(float64(got[i]-want[i]))), max(largest, math.Abs(float64(want[i])))
	}
	if !(worst <= tolerance*largest) {
		return fmt.Errorf("the results differ by %g, and the largest is %g", worst, largest)
	}
	return nil
}
