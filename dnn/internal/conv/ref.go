package conv

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A home is the memory that a ref lies in.
type home struct {
	kind  homeKind
	index int   // of the argument, or of the class of taps
	form  *form // of panels
}

type homeKind uint8

const (
	inArgument homeKind = iota
	inWorkspace
	inPanels // of a Filter
	nowhere  // a number, or positions, which start at the origin
)

// A ref is a view of memory that will exist when a plan runs. Unlike a layout, it
// can be sliced, and can have any number of axes.
type ref struct {
	home   home
	source problem.Source
	dtype  tensor.DType
	origin int // elements from the start of the home to index 0 of every axis
	axes   []axis
}

type axis struct{ size, stride int }

func newRef(h home, l tensor.Layout) ref {
	v := ref{home: h, dtype: l.DType(), origin: l.Origin(), axes: make([]axis, l.Rank())}
	for i := range v.axes {
		v.axes[i] = axis{l.Dim(i), l.Stride(i)}
	}
	return v
}

// number returns the input that is n everywhere.
func number(n int) ref {
	return ref{home: home{kind: nowhere}, source: problem.Scalar, dtype: tensor.Int32, origin: n}
}

func (v ref) shape() []int {
	shape := make([]int, len(v.axes))
	for i, a := range v.axes {
		shape[i] = a.size
	}
	return shape
}

func (v ref) layout() tensor.Layout {
	strides := make([]int, len(v.axes))
	for i, a := range v.axes {
		strides[i] = a.stride
	}
	return tensor.Strided(v.dtype, v.shape(), strides)
}

// index returns the number of an axis. Here and below, negative ones count from the last.
func (v ref) index(i int) int { return (i + len(v.axes)) % len(v.axes) }

func (v ref) dim(i int) int    { return v.axes[v.index(i)].size }
func (v ref) stride(i int) int { return v.axes[v.index(i)].stride }
func (v ref) len() int         { return product(v.shape()) }

// replace puts other axes in the place of those from first up to end.
func (v ref) replace(first, end int, axes ...axis) ref {
	v.axes = slices.Concat(v.axes[:first], axes, v.axes[end:])
	return v
}

// slice keeps count positions of an axis, from start on and step apart.
func (v ref) slice(i, start, count, step int) ref {
	i = v.index(i)
	v.origin += start * v.axes[i].stride
	return v.replace(i, i+1, axis{count, step * v.axes[i].stride})
}

// at keeps one position of an axis, and drops the axis.
func (v ref) at(i, position int) ref {
	i = v.index(i)
	return v.slice(i, position, 1, 1).replace(i, i+1)
}

// repeat adds an axis, as number i, along which nothing changes.
func (v ref) repeat(i, size int) ref { return v.replace(i, i, axis{size, 0}) }

// move gives an axis another number.
func (v ref) move(from, to int) ref {
	from, to = v.index(from), v.index(to)
	return v.replace(from, from+1).replace(to, to, v.axes[from])
}

// split cuts an axis into so many equal parts.
func (v ref) split(i, parts int) ref {
	i = v.index(i)
	size, stride := v.axes[i].size/parts, v.axes[i].stride
	return v.replace(i, i+1, axis{parts, size * stride}, axis{size, stride})
}

// joined returns the one axis that walks those from first to last, if there is one.
func (v ref) joined(first, last int) (axis, bool) {
	all := axis{1, 1}
	for _, a := range slices.Backward(v.axes[v.index(first) : v.index(last)+1]) {
		if all.size == 1 {
			all.stride = a.stride
		} else if a.size > 1 && a.stride != all.size*all.stride {
			return all, false
		}
		all.size *= a.size
	}
	return all, true
}

func (v ref) joins(first, last int) bool {
	_, ok := v.joined(first, last)
	return ok
}

// join makes one axis of those from first to last, which must allow it.
func (v ref) join(first, last int) ref {
	all, ok := v.joined(first, last)
	if !ok {
		panic("conv: a solver joined axes that are not evenly spaced")
	}
	return v.replace(v.index(first), v.index(last)+1, all)
}

// closer reports whether neighbours along axis i lie closer than along axis j.
func (v ref) closer(i, j int) bool {
	return v.dim(i) > 1 && (v.dim(j) == 1 || abs(v.stride(i)) < abs(v.stride(j)))
}

// An output is where results go, and the epilogue that they pass through. Its
// inputs have its own shape.
type output struct {
	ref
	epilogue expr.Expr // unset if there is none
	inputs   []ref
}

// view changes the output and its inputs alike.
func (o output) view(change func(ref) ref) output {
	o.ref, o.inputs = change(o.ref), slices.Clone(o.inputs)
	for i, in := range o.inputs {
		o.inputs[i] = change(in)
	}
	return o
}

func (o output) slice(i, start, count, step int) output {
	return o.view(func(v ref) ref { return v.slice(i, start, count, step) })
}

func (o output) joins(first, last int) bool {
	uneven := func(v ref) bool { return !v.joins(first, last) }
	return !uneven(o.ref) && !slices.ContainsFunc(o.inputs, uneven)
}

// isDenseAlong reports whether the axes from first on make one, with which vectors
// can be stored, and loaded from every input that varies along it.
func (o output) isDenseAlong(first int) bool {
	scattered := func(v ref) bool {
		all, ok := v.joined(first, -1)
		return !ok || all.size > 1 && all.stride != 0 && all.stride != 1
	}
	return !scattered(o.ref) && !slices.ContainsFunc(o.inputs, scattered)
}

// value returns what is stored for a result, in a problem that has so many
// inputs of its own before the epilogue's.
func (o output) value(result expr.Expr, own int) expr.Expr {
	// An input that the epilogue lacks is moved up too, for tensile to refuse.
	args := slices.Repeat([]expr.Expr{expr.Arg(own+len(o.inputs), result.Type())}, len(o.inputs)+own)
	for i, in := range o.inputs {
		if args[i] = expr.Arg(own+i, in.dtype); in.source == problem.Position && in.origin != 0 {
			args[i] = expr.Add(args[i], expr.Int(in.dtype, int64(in.origin)))
		}
	}
	return expr.Substitute(cmp.Or(o.epilogue, expr.Result(0, result.Type())), args, []expr.Expr{result})
}

// fused returns the epilogue of a problem whose result has type t.
func (o output) fused(t tensor.DType) problem.Epilogue {
	return problem.Epilogue{Value: o.value(expr.Result(0, t), 0), Inputs: inputsOf(o.inputs)}
}

func inputsOf(refs []ref) []problem.Input {
	inputs := make([]problem.Input, len(refs))
	for i, v := range refs {
		inputs[i] = problem.Input{Layout: v.layout(), Source: v.source}
	}
	return inputs
}

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}

func abs(x int) int        { return max(x, -x) }
func ceilDiv(x, y int) int { return (x + y - 1) / y }
