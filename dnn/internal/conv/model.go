package conv

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A machine says what things cost on a device. The unit is the time of one
// multiply-add in a large product of the convolution's type.
type machine struct {
	move   float64 // writing an element to workspace, and reading it back
	gather float64 // fetching an element of a patch, within an implicit product
	loose  float64 // that much more, where they cannot be fetched a chunk at a time
	stream float64 // fetching a weight from main memory
	keep   float64 // holding an element of a transformed filter between runs
	call   float64 // starting to copy one tap for a line of pixels
	step   float64 // starting a kernel
	window float64 // a multiply-add of a Window
	wide   float64 // a multiply-add in the compute type
	// cache is how many bytes of workspace stay close between one step and the next.
	cache  int
	l1, l2 int // of one core
	// lanesOnly says that work is fast only in vectors along the channels, not across many threads.
	lanesOnly bool
}

// machineFor has rates that were fitted to the benchmark on a CPU. A GPU's follow
// from the ratio of its arithmetic to its bandwidth.
func machineFor(t hipgo.Target, dtype tensor.DType) machine {
	if t.WarpSize == 0 {
		m := machine{move: 5, gather: 4, stream: 10, keep: 32, call: 3e3, step: 4e4, window: 1.05, wide: 1, cache: t.L2 * max(t.Units, 1), l1: t.L1, l2: t.L2, lanesOnly: true}
		if dtype.Size() == 1 { // a product takes bytes in groups, and a Window one to a lane
			m.keep, m.call, m.step, m.window, m.wide = 0, 12e3, 16e4, 6, 4
		}
		return m
	}
	wide := 1.0
	if t.Features.Has(hipgo.MatrixCores) && dtype.Size() < 4 {
		wide = 12
	}
	return machine{move: 100 * wide, loose: 170 * (wide - 1), stream: 30 * wide, step: 1e8 * wide, window: 8 * wide, wide: wide, cache: 256 << 20}
}

// lanes rounds a count of columns up to what a tile of registers spends on them.
func lanes(columns int) float64 { return float64(ceilDiv(columns, 16) * 16) }

// product returns the cost of a product with so many rows and columns, whose second factor is weights.
func (m machine) product(rows float64, columns, depth int) float64 {
	const storing = 6    // a result, in steps of the sum
	const narrowest = 22 // columns that a tile pays for, since one vector waits for its loads
	return max(rows*float64(depth+storing), m.stream*float64(depth)) * max(lanes(columns), narrowest)
}

// products returns the cost of p as one product for each group.
func (m machine) products(p *Problem) float64 {
	summed, made := p.channels()
	if p.Direction == Weights {
		return float64(p.Groups) * m.product(float64(p.Out), p.tapCount()*p.In, int(p.positions()))
	}
	return float64(p.Groups) * m.product(p.positions(), made, p.tapCount()*summed)
}

// patchElements returns how many elements all the patches of so many channels in each group hold.
func (p *Problem) patchElements(channels int) float64 {
	return p.positions() * float64(p.tapCount()) * float64(p.Groups*channels)
}

// parted returns what more the patches cost if groups or dilation part their taps, which are then copied one by one.
func (m machine) parted(p *Problem) float64 {
	if p.Direction == Weights || p.Groups == 1 && p.Slides()[p.Axes-1].Dilation == 1 {
		return 0
	}
	return m.call * float64(p.Groups*p.tapCount()) * p.positions() / float64(max(p.Y.Dim(-1), 1))
}

// copying returns the cost of moving elements that lie in runs of some length, at a cost for each.
func copying(each, elements float64, run int) float64 {
	const starting = 12 // a run, in elements
	return each * elements * (1 + starting/float64(max(run, 1)))
}
