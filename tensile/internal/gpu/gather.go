package gpu

import (
	"encoding/binary"
	"slices"

	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/tensor"
)

type gatherConstants struct {
	Rank    int `hip:"RANK"`
	Threads int `hip:"THREADS"`
}

func gatherSolutions(f *nest.Gather) []solution.Params {
	inner, vector := &f.Axes[len(f.Axes)-1], 1
	if !slices.ContainsFunc(inner.Strides[f.FirstInput:], func(stride int) bool { return stride != 0 }) {
		vector = chunkLength(&f.Signature, inner) // a chunk shares its indices
	}
	return []solution.Params{{Kernel: "gather", Threads: blockThreads, Vector: vector}}
}

type gather struct {
	*launch
	name string
}

func planGather(f *nest.Gather, s solution.Params) plan {
	l, g, last := newLaunch("gather", &f.Signature, s.Vector), newGeometry(&f.Signature), len(f.Axes)-1
	l.spec.helpers, l.spec.constants = "fault", gatherConstants{Rank: len(f.Axes), Threads: s.Threads}
	indexed, bounds := make([]nest.Axis, len(f.Indexed)), make([]byte, 16*tensor.MaxRank)
	for i, axis := range f.Indexed {
		l.spec.passes[i].Value = axis.Index
		indexed[i].Size, indexed[i].Strides[nest.GatherSource] = axis.Size, axis.Stride
		binary.NativeEndian.PutUint64(bounds[16*i:], uint64(axis.Size))
		binary.NativeEndian.PutUint64(bounds[16*i+8:], uint64(axis.Stride))
	}
	l.walkAll(&f.Axes[last], f.Axes[:last], indexed)
	chunks := g.loops(f.Axes, s.Vector)
	l.over(g, ceilDiv(chunks, s.Threads), s.Threads)
	l.geometry = slices.Concat(bounds, l.geometry, make([]byte, len(l.geometry)%8))
	return &gather{l, f.Name}
}

// Run implements kernel.Runner.
func (g *gather) Run(c *kernel.Context, args []kernel.Arg) error {
	faults, number, err := stateOf(c).report(c.Stream.Device(), g.name)
	if err != nil {
		return err
	}
	list := g.begin(c)
	list.Span(faults)
	list.Int64(number)
	return g.finish(c, list, g.shape, args)
}
