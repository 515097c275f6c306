package conv

import (
	"errors"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Filter holds weights in the forms that solvers read. Which forms it has
// depends on the Geometry alone, so a plan knows them without seeing it.
type Filter struct {
	Geometry Geometry
	panels   *tensile.Packed // each group's matrix
	plain    *hipgo.Buffer   // the reordered layout, for groups too thin to fill a panel
}

// UseFilter makes p read W from a Filter.
func (p *Problem) UseFilter() { p.W, p.Panels = p.reordered(), !p.isDepthwise() }

// reordered returns the layout of W whose memory is dense as [taps…, C/Groups, K].
func (g *Geometry) reordered() tensor.Layout {
	order := []int{g.Axes + 1, g.Axes}
	for axis := range g.Axes {
		order = append(order, axis)
	}
	return tensor.Dense(g.DType, append(g.taps(), g.In, g.Groups*g.Out)...).Permute(order...)
}

// matrix views W as [group, taps and input channels, output channels]. The result
// has an error unless one stride walks the taps and the channels.
func (g *Geometry) matrix(w tensor.Layout) tensor.Layout {
	depth := g.In
	for _, s := range g.Slides() {
		depth *= s.Taps
	}
	return moveLast(w, 1).Reshape(g.Groups, g.Out, depth).Permute(0, 2, 1)
}

// Pack copies w, which has geometry g, to h's device.
func Pack(h *tensile.Handle, g Geometry, w tensor.Tensor) (Filter, error) {
	// Weights in host memory are reordered there, which compiles no GPU kernel.
	near := h
	if w.Span().IsHost() {
		near = nil
	}
	scope := near.Enter()
	defer scope.Exit()
	if g.isDepthwise() || g.matrix(w.Layout).Err() != nil {
		span, err := scope.Workspace(g.reordered().Extent())
		if err != nil {
			return Filter{}, err
		}
		reordered := tensor.View(span, g.reordered())
		if err := tensile.Copy(scope.Handle(), reordered, w); err != nil {
			return Filter{}, err
		}
		w = reordered
	}
	f := Filter{Geometry: g}
	var err error
	if g.isDepthwise() {
		f.plain, err = keep(h, w.Span())
	} else {
		f.panels, err = tensile.Pack(h, tensor.View(w.Span(), g.matrix(w.Layout)))
	}
	return f, err
}

// keep copies span to a new buffer on h's device.
func keep(h *tensile.Handle, span hipgo.Span) (*hipgo.Buffer, error) {
	scope := h.Enter()
	defer scope.Exit()
	h = scope.Handle()
	buffer, err := h.Device().Alloc(span.Len())
	if err != nil {
		return nil, err
	}
	if err := errors.Join(h.Stream().Copy(buffer.Span(), span), h.Sync()); err != nil {
		return nil, errors.Join(err, buffer.Close())
	}
	return buffer, nil
}

// Serves reports whether f was packed for g, whose padding does not matter.
func (f *Filter) Serves(g *Geometry) bool {
	unpadded := *g
	for i := range unpadded.Paths {
		unpadded.Paths[i].Pad, unpadded.Paths[i].PadAfter = 0, 0
	}
	return f.Geometry == unpadded
}

// Arg returns the argument W of a problem that has called UseFilter.
func (f *Filter) Arg() tensile.Arg {
	if f.panels != nil {
		return f.panels.Arg()
	}
	return tensile.Memory(f.plain.Span())
}

// Close frees the memory, after the work in flight.
func (f *Filter) Close() error {
	if f.panels != nil {
		return f.panels.Close()
	}
	return f.plain.Close()
}
