package conv

import (
	"errors"
	"slices"
	"sync"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A form is what a solver makes of a correlation's weights: the second factor of a product.
type form struct{ make func(r *Recipe, w ref) ref }

// A part is one form of one class of a filter's taps.
type part struct {
	form  *form
	class int
}

// weights returns c's filter in some form: from the Filter if there is one, or else made on each run.
func (r *Recipe) weights(c correlation, f *form) ref {
	if !r.packed {
		return f.make(r, c.w)
	}
	made := f.make(&Recipe{}, c.w)
	return newRef(home{inPanels, c.class, f}, tensor.Dense(made.dtype, made.shape()...))
}

// A Filter holds weights on a device. Most are only ever multiplied, and are kept
// as the panels of a matrix; thin and large ones are kept plain. From either, each
// other form is made once, when a run first needs it.
type Filter struct {
	Geometry Geometry
	plain    *hipgo.Buffer // as reordered lays them out, or nil

	mu     sync.RWMutex
	panels map[part]*tensile.Packed
}

// keepsPlain reports whether a solver that needs more than panels can be the best.
func (g *Geometry) keepsPlain() bool {
	summed, made := g.channels()
	thin := min(summed, made) <= 4 || summed <= fewChannels && g.tapCount() > 1
	return thin || g.tapCount() >= manyTaps
}

// UseFilter makes p read W from a Filter.
func (p *Problem) UseFilter() { p.W, p.Packed = p.reordered(), true }

// reordered returns the layout of W whose memory is dense as [taps…, C/Groups, K].
func (g *Geometry) reordered() tensor.Layout {
	order := []int{g.Axes + 1, g.Axes}
	for axis := range g.Axes {
		order = append(order, axis)
	}
	return tensor.Dense(g.DType, append(g.taps(), g.In, g.Groups*g.Out)...).Permute(order...)
}

// Pack copies w, which has geometry g, to h's device.
func Pack(h *tensile.Handle, g Geometry, w tensor.Tensor) (*Filter, error) {
	scope := h.Enter()
	defer scope.Exit()
	h = scope.Handle()
	f := &Filter{Geometry: g, panels: map[part]*tensile.Packed{}}
	var err error
	if g.keepsPlain() {
		err = f.keepPlain(h, w)
	}
	// Panels wait for their first use only if the host would pack them anyway.
	if w.Len() > 0 && (f.plain == nil || !f.plain.Span().IsHost() && min(g.In, g.Out) > 1) {
		for class := 0; class < product(g.classes()) && err == nil; class++ {
			err = f.pack(h, w, part{&asMatrix, class})
		}
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// near returns the handle that rearranges w. Doing that on the host, if w is there, compiles no GPU kernel.
func near(h *tensile.Handle, w tensor.Tensor) *tensile.Handle {
	if w.Span().IsHost() && h.Device().Target().IsGPU() {
		return nil
	}
	return h
}

func (f *Filter) keepPlain(h *tensile.Handle, w tensor.Tensor) (err error) {
	l := f.Geometry.reordered()
	if f.plain, err = h.Device().Alloc(l.Extent()); err != nil {
		return err
	}
	if near(h, w) == h {
		return errors.Join(tensile.Copy(h, tensor.View(f.plain.Span(), l), w), h.Sync())
	}
	staged := tensor.View(tensor.New(l.DType(), l.Len()).Span(), l)
	return errors.Join(tensile.Copy(nil, staged, w), h.Stream().Copy(f.plain.Span(), staged.Span()), h.Sync())
}

// pack makes a part from the weights w.
func (f *Filter) pack(h *tensile.Handle, w tensor.Tensor, p part) error {
	return f.packClass(h, w, f.classOf(w.Layout, p), p)
}

// classOf returns the taps of weights laid out as w that a part is made from.
func (f *Filter) classOf(w tensor.Layout, p part) ref {
	g := &f.Geometry
	return g.class(g.asFilter(newRef(home{}, w)), unravel(p.class, g.classes()))
}

// repack makes a part from the matrix of its class.
func (f *Filter) repack(h *tensile.Handle, p part) error {
	matrix := f.panels[part{&asMatrix, p.class}]
	buffer, err := h.Device().Alloc(matrix.Layout().Extent())
	if err != nil {
		return err
	}
	defer buffer.Close()
	w := tensor.View(buffer.Span(), matrix.Layout())
	if err := matrix.Unpack(h, w); err != nil {
		return err
	}
	taps := tensor.Dense(w.DType(), f.classOf(f.Geometry.reordered(), p).shape()...)
	return f.packClass(h, w, newRef(home{}, taps), p)
}

// packClass makes a part from taps, which lie in w's memory.
func (f *Filter) packClass(h *tensile.Handle, w tensor.Tensor, taps ref, p part) error {
	r := &Recipe{}
	made := p.form.make(r, taps)
	scope := near(h, w).Enter()
	defer scope.Exit()
	plan, err := r.Plan(scope.Handle().Device())
	if err = errors.Join(r.err, err); err != nil {
		return err
	}
	// Not the handle's workspace, which would stay this large.
	workspace, err := scope.Handle().Device().Alloc(plan.Workspace)
	if err != nil {
		return err
	}
	defer workspace.Close()
	args := []tensile.Arg{tensile.Memory(w.Span())}
	if err := plan.runIn(scope.Handle(), workspace.Span(), args, nil); err != nil {
		return err
	}
	source, err := made.argument().resolve(nil, workspace.Span(), args, nil)
	if err != nil {
		return err
	}
	packed, err := tensile.Pack(h, tensor.View(source.Span(), made.layout()))
	if err == nil {
		f.panels[p] = packed
	}
	return err
}

// panelsOf returns a part, which it makes if need be.
func (f *Filter) panelsOf(h *tensile.Handle, p part) (tensile.Arg, error) {
	f.mu.RLock()
	packed := f.panels[p]
	f.mu.RUnlock()
	if packed != nil {
		return packed.Arg(), nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var err error
	switch {
	case f.panels[p] != nil:
	case f.plain == nil:
		err = f.repack(h, p)
	default:
		err = f.pack(h, tensor.View(f.plain.Span(), f.Geometry.reordered()), p)
	}
	if err != nil {
		return tensile.Arg{}, err
	}
	return f.panels[p].Arg(), nil
}

// Serves reports whether f was packed for g, whose padding does not matter.
func (f *Filter) Serves(g *Geometry) bool { return f.Geometry.unpadded() == g.unpadded() }

func (g Geometry) unpadded() Geometry {
	for i := range g.Paths {
		g.Paths[i].Pad, g.Paths[i].PadAfter = 0, 0
	}
	return g
}

// Arg returns the argument W of a problem that has called UseFilter.
func (f *Filter) Arg() tensile.Arg {
	if f.plain == nil {
		return tensile.Arg{}
	}
	return tensile.Memory(f.plain.Span())
}

// Close frees the memory, after the work in flight.
func (f *Filter) Close() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.plain != nil {
		err = f.plain.Close()
	}
	for _, packed := range f.panels {
		err = errors.Join(err, packed.Close())
	}
	return err
}

// unravel returns the index of element n of a shape.
func unravel(n int, shape []int) []int {
	index := make([]int, len(shape))
	for i, size := range slices.Backward(shape) {
		n, index[i] = n/size, n%size
	}
	return index
}
