package formula

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A slabbing cuts some steps along one axis of their shapes, so that all of them run over a slab while a cache holds it.
type slabbing struct {
	axis, items, each int
	elements          int // of a whole tensor
	steps             []*Step
}

// InSlabs adds the steps that write adds, which read so many tensors laid out as x more than once. If those
// outgrow a CPU's caches, the steps run a slab at a time along one of the given axes.
//
// The steps' shapes must agree along those axes. A step may reduce them only if its outputs are sums, which
// no later step reads; none may slide along them or read positions. A temporary that write makes lasts for one slab.
func (b *Builder) InSlabs(x tensor.Layout, tensors int, axes []int, write func()) {
	const shortestPiece = 1024 // bytes
	t := cmp.Or(b.Device, hipgo.Host()).Target()
	bytes := tensors * x.Len() * x.DType().Size()
	suits := func(axis int) bool {
		return bytes/x.Dim(axis) <= t.L3/4 && max(x.Stride(axis), -x.Stride(axis))*x.DType().Size() >= shortestPiece
	}
	if t.IsGPU() || bytes <= t.L3 || !slices.ContainsFunc(axes, suits) {
		write()
		return
	}
	s := &slabbing{axis: axes[slices.IndexFunc(axes, suits)], elements: x.Len()}
	s.items = x.Dim(s.axis)
	s.each = max(min(t.Units*t.L2/2, t.L3/4)/(bytes/s.items), 1)
	b.slabs = s
	write()
	b.slabs = nil
	if b.Failed() {
		return
	}
	var finish []func()
	for _, step := range s.steps {
		finish = append(finish, b.accumulate(step, s.axis)...)
	}
	b.repeat(s, 0, s.items/s.each, s.each)
	if rest := s.items % s.each; rest > 0 {
		b.repeat(s, s.items-rest, 1, rest)
	}
	for _, add := range finish {
		add()
	}
}

// IsInSlabs reports whether the steps that are being added will run a slab at a time.
func (b *Builder) IsInSlabs() bool { return b.slabs != nil }

// recycles reports whether every slab can use the same part of a temporary.
func (s *slabbing) recycles(l tensor.Layout) bool {
	return s != nil && l.Dim(s.axis) == s.items && l.Stride(s.axis)*s.items == l.Len()
}

// accumulate makes a step that sums along the axis add to totals instead. It returns what copies those to its outputs.
func (b *Builder) accumulate(s *Step, axis int) (finish []func()) {
	for i := 0; i < len(s.outputs) && slices.Contains(s.axes, axis); i++ {
		out, shape, t := Ref{Input: problem.Input{Layout: s.outputs[i].Layout}, home: s.written[i]}, s.outputs[i].Layout.Shape(), s.outputs[i].Value.Type()
		total := b.Temporary(tensor.Dense(t, shape...))
		b.Map(shape, func(s *Step) { s.Write(total, expr.Int(t, 0)) })
		s.outputs[i], s.written[i] = problem.Output{Layout: total.Layout, Value: expr.Add(s.Read(total), s.outputs[i].Value)}, total.home
		finish = append(finish, func() { b.Map(shape, func(s *Step) { s.Write(out, s.Read(total)) }) })
	}
	return finish
}

// repeat plans the steps for a run of slabs, each of so many items.
func (b *Builder) repeat(s *slabbing, first, slabs, items int) {
	run := stage{repeats: slabs}
	for _, whole := range s.steps {
		part, homes := *whole, whole.homes()
		part.shape, part.image = slices.Clone(part.shape), slices.Clone(part.image)
		part.shape[s.axis], part.image[s.axis] = items, items
		part.outputs, part.inputs = slices.Clone(part.outputs), slices.Clone(part.inputs)
		cut := func(l *tensor.Layout, h *home) {
			if stride := l.Stride(s.axis) * l.DType().Size(); l.Dim(s.axis) == s.items {
				shape := l.Shape()
				shape[s.axis] = items
				*l = tensor.Strided(l.DType(), shape, l.Strides())
				if h.kind != inRecycled {
					h.offset, h.step = max(first*stride, (first+items-s.items)*stride), items*stride
				}
			}
		}
		for i := range part.outputs {
			out := &part.outputs[i]
			out.Streamed = homes[i].kind == inArgument && out.Layout.Len() == s.elements
			cut(&out.Layout, &homes[i])
		}
		for i := range part.inputs {
			cut(&part.inputs[i].Layout, &homes[len(part.outputs)+i])
		}
		run.launches = append(run.launches, b.plan(part.problem(), homes))
	}
	b.program.stages = append(b.program.stages, run)
}
