package nest

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// ReduceWindow is the form of a problem.ReduceWindow.
//
// After the operands' strides, an axis has one for each path, which counts the
// output's position along that path.
type ReduceWindow struct {
	Signature
	Axes       []Axis // those that do not slide, simplified
	Paths      []Path
	Transposed bool
	AtTap      uint32 // a bit for each operand that is read at the tap
	Passes     []Pass
	Values     []scalar.Expr // one for each output, in its compute type
}

// A Path is an axis along which a ReduceWindow's window slides. Stride and Dilation are at least 1.
type Path struct {
	problem.Slide
	Out   Axis // moves all but the operands that are read at the tap
	Image Axis // moves only those
}

func (b *builder) reduceWindowForm(p problem.ReduceWindow) *ReduceWindow {
	switch {
	case !b.usable("the image", tensor.Dense(tensor.Bool, p.Image...)):
	case len(p.Outputs) == 0:
		b.fail(tensor.ErrShape, "a ReduceWindow needs an output")
	case !b.usable("output 0", p.Outputs[0].Layout):
	case len(p.Slides) != len(p.Image) || p.Outputs[0].Layout.Rank() != len(p.Image):
		b.fail(tensor.ErrShape, "the image %v, output 0, %v, and the %d slides must agree in rank", p.Image, p.Outputs[0].Layout, len(p.Slides))
	case len(p.Passes) > MaxPasses || len(p.Outputs)+len(p.Inputs)+len(p.Passes)+problem.MaxSpatial > problem.MaxOperands:
		b.fail(tensor.ErrShape, "a ReduceWindow has at most %d passes, and %d outputs, inputs and passes", MaxPasses, problem.MaxOperands-problem.MaxSpatial)
	case slices.ContainsFunc(p.AtTap, func(i int) bool { return i < 0 || i >= len(p.Inputs) }):
		b.fail(tensor.ErrShape, "AtTap is %v, and there are %d inputs", p.AtTap, len(p.Inputs))
	}
	if b.err != nil {
		return nil
	}
	f := &ReduceWindow{Transposed: p.Transposed}
	b.outputs(p.Outputs)
	out, image := b.loops, loopsOver(p.Image)
	b.FirstInput = len(b.Operands)
	for i, in := range p.Inputs {
		if b.loops = out; slices.Contains(p.AtTap, i) {
			b.loops, f.AtTap = image, f.AtTap|1<<len(b.Operands)
		}
		b.input(i, in)
	}
	b.paths(f, p.Slides, out.axes, image.axes)

	var results []tensor.DType
	f.Passes, results = b.passes(p.Passes)
	for i, o := range p.Outputs {
		name := numbered("output", i)
		f.Values = append(f.Values, b.stored(name, o.Value, o.Layout.DType(), results...))
		for _, x := range scalar.Order(f.Values[i]) {
			if n := scalar.Root(x); n.Op == scalar.OpArg && slices.Contains(p.AtTap, n.Index) {
				b.fail(tensor.ErrShape, "%s reads input %d, which only a tap has", name, n.Index)
			}
		}
	}
	return f
}

// paths sorts the axes into those that slide and those that do not.
func (b *builder) paths(f *ReduceWindow, slides []problem.Slide, out, image []Axis) {
	for i, s := range slides {
		switch {
		case b.err != nil:
		case s == problem.Slide{} && out[i].Size != image[i].Size:
			b.fail(tensor.ErrShape, "axis %d does not slide, and is %d long in the image and %d in the outputs", i, image[i].Size, out[i].Size)
		case s == problem.Slide{}:
			for operand, stride := range image[i].Strides {
				out[i].Strides[operand] += stride
			}
			f.Axes = append(f.Axes, out[i])
		case len(f.Paths) == problem.MaxSpatial:
			b.fail(tensor.ErrShape, "a window slides along at most %d axes", problem.MaxSpatial)
		default:
			out[i].Strides[len(b.Operands)+len(f.Paths)] = 1
			strided, other := out[i].Size, image[i].Size
			if f.Transposed {
				strided, other = other, strided
			}
			f.Paths = append(f.Paths, Path{b.slide(s, other, strided), out[i], image[i]})
		}
	}
	f.Axes = Simplify(f.Axes, 0)
}
