package formula

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// SlabLength returns how much of x's first axis a slab takes on a CPU, or 0 if slabs would not
// pay: the caches hold all of x, or not even one slab, or the slabs are too few to share out.
// Tests replace it, to cut small tensors.
var SlabLength = func(t hipgo.Target, x tensor.Layout) int {
	const least, most, perThread = 8 << 20, 64 << 20, 4
	cache, each := min(max(t.L3, least), most), x.Stride(0)*x.DType().Size()
	if x.Extent() < cache/2 || each <= 0 || each > max(t.L2, cache/(8*t.Units)) || each*(x.Dim(0)+1) < x.Extent() || each*x.Dim(0) > 2*x.Extent() {
		return 0
	}
	length := max(t.L2/4/each, 1)
	if x.Dim(0) < perThread*t.Units*length {
		return 0
	}
	return length
}

// InSlabs adds the steps that write does, which all run along x's first axis. A CPU may cut that axis
// into slabs, and a thread then takes one slab through all the steps, so that only the first waits for memory.
//
// The temporaries that write makes are for these steps alone. No step may read what another
// wrote at a different index of that axis, and none may combine along it.
func (b *Builder) InSlabs(x tensor.Layout, write func()) {
	c := cutter{Builder: b, size: x.Dim(0), firstOwn: len(b.program.temporaries)}
	if t := b.Target(); !b.Failed() && !t.IsGPU() && x.Len() > 0 {
		c.length = SlabLength(t, x)
	}
	if c.length == 0 {
		write()
		return
	}
	b.collected = &c.steps
	write()
	b.collected, c.endOwn = nil, len(b.program.temporaries)
	if !b.Failed() && !slices.ContainsFunc(c.steps, c.resists) && c.plan() {
		return
	}
	for _, s := range c.steps {
		b.finish(s)
	}
}

// A cutter turns steps into those of a slab.
type cutter struct {
	*Builder
	steps            []*Step
	size, length     int // of the first axis, and of a slab
	firstOwn, endOwn int // the temporaries that a slab has to itself

	slabs slabs
	homes []home // of a slab's arguments
}

// resists reports whether s cannot be cut.
func (c *cutter) resists(s *Step) bool {
	if len(s.shape) == 0 || s.shape[0] != c.size || s.image[0] != c.size || slices.Contains(s.axes, 0) || s.slides != nil && s.slides[0].Taps != 0 {
		return true
	}
	for _, in := range s.inputs {
		if stride := in.Layout.Stride(0); stride < 0 || stride > 0 && (in.Source != problem.Memory || in.Layout.DType().IsNarrow()) {
			return true
		}
	}
	return slices.ContainsFunc(s.outputs, func(out problem.Output) bool {
		return out.Layout.Dim(0) != c.size || out.Layout.Stride(0) < 0 || out.Layout.DType().IsNarrow()
	})
}

// plan adds the slabs, unless they need too many arguments.
func (c *cutter) plan() bool {
	c.slabs.count = (c.size + c.length - 1) / c.length
	device, err := hipgo.Open("cpu", hipgo.WithThreads(1), hipgo.WithMaxISA(c.Target().Arch))
	if c.Fail("the device", err); err != nil {
		return false
	}
	for i, length := range []int{c.length, c.size - (c.slabs.count-1)*c.length} {
		slab := Builder{Device: device, Options: c.Options}
		slab.program.temporaries = make([]int, c.endOwn-c.firstOwn)
		for number := range c.steps {
			slab.finish(c.cut(number, length, &slab.program))
		}
		if c.slabs.programs[i] = slab.program; slab.Failed() || len(c.homes) > problem.MaxOperands {
			return false
		}
	}
	clear(c.program.temporaries[c.firstOwn:c.endOwn])
	c.program.launches = append(c.program.launches, launch{slabs: &c.slabs, homes: c.homes})
	return true
}

// cut returns a step as it is in the program of a slab of some length.
func (c *cutter) cut(number, length int, p *Program) *Step {
	s := *c.steps[number]
	s.shape, s.image = withFirst(s.shape, length), withFirst(s.image, length)
	s.inputs, s.read, s.outputs, s.written = slices.Clone(s.inputs), slices.Clone(s.read), slices.Clone(s.outputs), slices.Clone(s.written)
	for i := range s.inputs {
		in, from := &s.inputs[i], s.read[i]
		in.Cold = c.isLarge(in.Layout, from) && !slices.ContainsFunc(c.steps[:number], func(earlier *Step) bool {
			return slices.Contains(earlier.homes(), from) && elements(earlier.image) >= elements(c.steps[number].image)
		})
		in.Layout, s.read[i] = c.piece(in.Layout, from, length, p)
	}
	for i := range s.outputs {
		out, to := &s.outputs[i], s.written[i]
		out.Cold = number == len(c.steps)-1 && c.isLarge(out.Layout, to)
		out.Layout, s.written[i] = c.piece(out.Layout, to, length, p)
	}
	return &s
}

// isLarge reports whether a slab has a piece of a tensor that is worth a hint, and not its own.
func (c *cutter) isLarge(l tensor.Layout, h home) bool {
	const page = 4096
	return !c.isOwn(h) && l.Stride(0)*l.DType().Size()*c.length > 2*page
}

func (c *cutter) isOwn(h home) bool {
	return h.kind == inTemporary && h.index >= c.firstOwn && h.index < c.endOwn
}

// piece returns so much of l's first axis, and its home in p.
func (c *cutter) piece(l tensor.Layout, h home, length int, p *Program) (tensor.Layout, home) {
	piece := tensor.Strided(l.DType(), withFirst(l.Shape(), length), l.Strides())
	if h.kind == inProgram {
		return piece, h
	}
	if c.isOwn(h) {
		h.index -= c.firstOwn
		p.temporaries[h.index] = max(p.temporaries[h.index], piece.Extent())
		return piece, h
	}
	i, stride := 0, c.length*l.Stride(0)*l.DType().Size()
	for i < len(c.homes) && (c.homes[i] != h || c.slabs.strides[i] != stride) {
		i++
	}
	if i == len(c.homes) {
		c.homes, c.slabs.strides = append(c.homes, h), append(c.slabs.strides, stride)
	}
	return piece, home{kind: inArgument, index: i}
}

func withFirst(shape []int, size int) []int { return append([]int{size}, shape[1:]...) }

func elements(shape []int) int { return tensor.Dense(tensor.Bool, shape...).Len() }
