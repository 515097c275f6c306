package onnx

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// sequences make and read lists of tensors.
var sequences = family{
	"ConcatFromSequence": concatFromSequence,
	"SequenceAt":         sequenceAt,
	"SequenceConstruct":  func(n *node) *ir.Value { return n.sequenceOf(n.in(0).DType, n.all()...).value() },
	"SequenceEmpty":      func(n *node) *ir.Value { return emptySequence(n.dtypeOr("dtype", tensor.Float32)).value() },
	"SequenceErase":      sequenceErase,
	"SequenceInsert":     sequenceInsert,
	"SequenceLength":     func(n *node) *ir.Value { return n.Size(tensor.Int64, n.sequence(n.anything(0)).length()) },
	"SplitToSequence":    splitToSequence,
}

// maxListed is the longest sequence that is followed tensor by tensor.
const maxListed = 256

func (n *node) sequence(v *ir.Value) container {
	c, ok := asContainer(n.contentOf(v))
	if !ok {
		n.Fail(tensor.ErrDType, "it is given a tensor where it needs a sequence")
	}
	return c
}

// position returns the place in c that an input names, from its start and at most last.
func (n *node) position(input int, c container, last sym.Dim) sym.Dim {
	at, length := last, c.length()
	if n.optional(input) != nil {
		at = n.size(input)
	}
	place := fromEnd(at, length)
	n.Require(sym.And(sym.LessEqual(sym.Zero, place), sym.LessEqual(place, last)), "there is no position %v in a sequence of %v", at, length)
	return sym.Max(place, sym.Zero)
}

func sequenceAt(n *node) *ir.Value {
	c := n.sequence(n.anything(0))
	n.in(1)
	return n.member(c, n.position(1, c, sym.Sub(c.length(), sym.One)))
}

// locate reads, from a table, where the tensor at a position starts, and then so many rows from its own.
func (n *node) locate(table *ir.Value, position sym.Dim, rows int) (start sym.Dim, row []sym.Dim) {
	counts := n.part(n.part(table, 0, sym.Zero, position), 1, sym.Const(ir.TableCount), sym.One)
	sum := n.Reshape(n.Reduce(problem.Sum, counts, ir.Ones(2)), sym.One)
	own := n.Reshape(n.part(table, 0, position, sym.Const(rows)), sym.Const(rows*ir.TableWidth))
	read := each(n.Ints(n.fold(n.Concat(0, sum, own))), func(d sym.Dim) sym.Dim { return sym.Max(d, sym.Zero) })
	return read[0], read[1:]
}

// member returns the tensor at a position that lies in c.
func (n *node) member(c container, position sym.Dim) *ir.Value {
	if at, fixed := position.Int(); fixed && !c.isPacked() {
		return c.list[at]
	}
	if c.vacant {
		n.Fail(tensor.ErrShape, "its sequence is empty")
	}
	if c.Shape == nil {
		n.unsupported("a tensor from a sequence whose ranks are unknown or differ; for an input, give its tensors' shape when compiling")
	}
	elements, table := n.pack(c)
	shape := sym.Consts(c.Shape...)
	start := sym.Mul(position, sym.Product(shape...))
	if slices.Contains(c.Shape, -1) {
		var row []sym.Dim
		start, row = n.locate(table, position, 1)
		for axis, size := range c.Shape {
			if size < 0 {
				shape[axis] = row[ir.TableShape+axis]
			}
		}
	}
	return n.Reshape(n.part(elements, 0, start, sym.Product(shape...)), shape...)
}

// splice returns c with none or one of its tensors, from a position on, replaced by those of added.
func (n *node) splice(c container, position sym.Dim, removed int, added ...*ir.Value) container {
	insert := n.sequenceOf(c.DType, added...)
	result := container{form: n.admit(c.form, insert.form)}
	if at, fixed := position.Int(); fixed && !c.isPacked() && len(c.list) < maxListed {
		result.list = slices.Concat(c.list[:at], added, c.list[int(at)+removed:])
		return result
	}
	elements, table := n.pack(c)
	start, count := elements.Len(), sym.Zero
	if position != c.length() {
		var row []sym.Dim
		start, row = n.locate(table, position, removed)
		count = first(row)
	}
	replace := func(x *ir.Value, start, count sym.Dim, part *ir.Value) *ir.Value {
		end := sym.Add(start, count)
		after := n.part(x, 0, end, sym.Max(sym.Sub(x.Dim(0), end), sym.Zero))
		return n.Concat(0, n.part(x, 0, sym.Zero, start), part, after)
	}
	newElements, newRows := n.pack(insert)
	result.elements = n.Unsqueeze(replace(elements, start, count, newElements), 0, 1)
	result.table = replace(table, position, sym.Const(removed), newRows)
	return result
}

func (n *node) appended(sequence, x *ir.Value) *ir.Value {
	c := n.sequence(sequence)
	return n.splice(c, c.length(), 0, x).value()
}

func sequenceInsert(n *node) *ir.Value {
	c := n.sequence(n.anything(0))
	return n.splice(c, n.position(2, c, c.length()), 0, n.in(1)).value()
}

func sequenceErase(n *node) *ir.Value {
	c := n.sequence(n.anything(0))
	return n.splice(c, n.position(1, c, sym.Sub(c.length(), sym.One)), 1).value()
}

// counted returns the number of a trip as a size.
func (in inner) counted(number *ir.Value) sym.Dim { return sym.Max(in.Ints(number)[0], sym.Zero) }

func splitToSequence(n *node) *ir.Value {
	x, split := n.in(0), n.optional(1)
	axis := n.axis(0, x.Rank())
	const mostViews = 1 << 12 // a list of any length costs its model a few bytes
	if split != nil && split.Rank() > 0 && split.Len().IsConst() && split.Len().Within(0, mostViews) {
		return n.sequenceOf(x.DType, n.cut(x, axis, n.lengths(n.sizes(1, ""))...)...).value()
	}
	if split != nil && split.Rank() > 0 {
		return n.splitByList(x, axis, n.Cast(n.Reshape(split, split.Len()), tensor.Int64))
	}
	size := sym.One
	if split != nil {
		size = n.size(1)
		n.Require(sym.Less(sym.Zero, size), "it cannot split into parts of length %v", size)
	}
	part := func(n *node, x *ir.Value, i sym.Dim) *ir.Value {
		start, length := sym.Mul(i, size), size
		if size != sym.One {
			length = sym.Max(sym.Min(size, sym.Sub(x.Shape[axis], start)), sym.Zero)
		}
		if x = n.part(x, axis, start, length); split == nil && n.int("keepdims", 1) == 0 {
			return n.Squeeze(x, axis)
		}
		return x
	}
	count := sym.CeilDiv(x.Shape[axis], size)
	if fixed, ok := count.Int(); ok && fixed <= maxListed {
		return n.sequenceOf(x.DType, each(ir.Axes(0, int(fixed)), func(i int) *ir.Value { return part(n, x, sym.Const(i)) })...).value()
	}
	return n.loop(count, []*ir.Value{emptySequence(x.DType).value()}, func(in inner, number *ir.Value, parts []*ir.Value) ir.Trip {
		return ir.Trip{Carried: []*ir.Value{in.appended(parts[0], part(in.node, in.capture(x), in.counted(number)))}}
	})[0]
}

// splitByList splits x by a vector of lengths whose own length varies.
func (n *node) splitByList(x *ir.Value, axis int, lengths *ir.Value) *ir.Value {
	results := n.loop(lengths.Len(), []*ir.Value{emptySequence(x.DType).value(), x}, func(in inner, number *ir.Value, carried []*ir.Value) ir.Trip {
		length, rest := in.length(in.Ints(in.Take(in.capture(lengths), 0, number))[0]), carried[1]
		left := in.length(sym.Sub(rest.Shape[axis], length))
		parts := in.appended(carried[0], in.part(rest, axis, sym.Zero, length))
		return ir.Trip{Carried: []*ir.Value{parts, in.part(rest, axis, length, left)}}
	})
	n.Require(sym.Equal(results[1].Shape[axis], sym.Zero), "its lengths leave %v positions over", results[1].Shape[axis])
	return results[0]
}

func concatFromSequence(n *node) *ir.Value {
	c, stacks := n.sequence(n.anything(0)), n.flag("new_axis")
	n.need("axis")
	n.Require(sym.Less(sym.Zero, c.length()), "its sequence is empty")
	head := n.member(c, sym.Zero)
	rank := head.Rank()
	if stacks {
		rank++
	}
	axis := n.axis(0, rank)
	at := func(in inner, number *ir.Value) *ir.Value {
		return in.member(in.sequence(in.capture(c.value())), in.counted(number))
	}
	switch {
	case !c.isPacked() && stacks:
		return n.Concat(axis, each(c.list, func(v *ir.Value) *ir.Value { return n.Unsqueeze(v, axis, 1) })...)
	case !c.isPacked():
		return n.Concat(axis, c.list...)
	case stacks:
		stack := n.loop(c.length(), nil, func(in inner, number *ir.Value, _ []*ir.Value) ir.Trip {
			return ir.Trip{Stacked: []*ir.Value{at(in, number)}}
		})
		return n.MoveAxis(stack[0], 0, axis)
	}
	none := n.part(head, axis, sym.Zero, sym.Zero)
	return n.loop(c.length(), []*ir.Value{none}, func(in inner, number *ir.Value, joined []*ir.Value) ir.Trip {
		return ir.Trip{Carried: []*ir.Value{in.Concat(axis, joined[0], at(in, number))}}
	})[0]
}

func sequenceMap(n *node) *ir.Value {
	g, length := n.graph("body", len(n.inputs), len(n.outputs)), n.sequence(n.anything(0)).length()
	inputs := each(ir.Axes(0, len(n.inputs)), n.anything)
	for _, v := range inputs {
		if c, ok := asContainer(v); ok {
			n.Same(length, c.length(), "its sequences have lengths %v and %v, which must agree")
		}
	}
	apply := func(in inner, position sym.Dim) []*ir.Value {
		return in.expand(g, each(inputs, func(v *ir.Value) *ir.Value {
			if v = in.capture(v); formOf(v).isContainer() {
				return in.member(in.sequence(v), position)
			}
			return v
		})...)
	}
	// A trial shows the types of the outputs, which the body need not declare.
	outputs := apply(n.within(n.NewBody()), sym.Size("any"))
	empty := each(outputs, func(v *ir.Value) *ir.Value { return emptySequence(n.tensor(v).DType).value() })
	return n.setOutputs(n.loop(length, empty, func(in inner, number *ir.Value, results []*ir.Value) ir.Trip {
		for i, v := range apply(in, in.counted(number)) {
			results[i] = in.appended(results[i], v)
		}
		return ir.Trip{Carried: results}
	}))
}
