package onnx

import (
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/tensor"
)

// axis returns the attribute "axis" of a tensor of that rank, counted from the first.
func (n *node) axis(otherwise, rank int) int { return n.resolve(n.int("axis", otherwise), rank) }

func (n *node) resolve(axis, rank int) int {
	if axis < -rank || axis >= rank {
		n.Fail(tensor.ErrShape, "there is no axis %d among %d", axis, rank)
	}
	return (axis + rank) % rank
}

// A list of axes may be an input, and so known only at run time. Importers
// therefore never branch on one: they spread it over all the axes, and select.
// For the usual constant list, that folds away.

// spread returns, for each of rank axes, the element of values at its place in
// the list axes, or otherwise[axis] if it is not listed.
func (n *node) spread(axes, values, otherwise []sym.Dim) []sym.Dim {
	rank := sym.Const(len(otherwise))
	if len(axes) != len(values) || len(axes) > len(otherwise) {
		n.Fail(tensor.ErrShape, "it has %d values for %d of %d axes", len(values), len(axes), len(otherwise))
	}
	result := append([]sym.Dim{}, otherwise...)
	var earlier []sym.Dim
	for i, axis := range axes {
		n.Require(sym.And(sym.LessEqual(sym.Neg(rank), axis), sym.Less(axis, rank)), "there is no axis %v among %v", axis, rank)
		axis = fromEnd(axis, rank)
		for _, other := range earlier {
			n.Require(sym.Not(sym.Equal(axis, other)), "axis %v is listed twice", axis)
		}
		earlier = append(earlier, axis)
		for k := range result {
			result[k] = sym.Select(sym.Equal(axis, sym.Const(k)), values[i], result[k])
		}
	}
	return result
}

// mask returns, for each of rank axes, 1 if it is listed and else 0.
func (n *node) mask(axes []sym.Dim, rank int) []sym.Dim {
	return n.spread(axes, ir.Ones(len(axes)), repeat(sym.Zero, rank))
}

// without returns shape less the count axes that mask marks.
func without(shape, mask []sym.Dim, count int) []sym.Dim {
	result := make([]sym.Dim, len(shape)-count)
	place := sym.Zero // of the axis, if it stays
	for axis, length := range shape {
		stays := sym.Not(mask[axis])
		for k := range result {
			result[k] = sym.Select(sym.And(stays, sym.Equal(place, sym.Const(k))), length, result[k])
		}
		place = sym.Add(place, stays)
	}
	return result
}

// withOnes returns shape with an axis of length 1 wherever mask marks one.
func withOnes(shape, mask []sym.Dim) []sym.Dim {
	result := ir.Ones(len(mask))
	next := sym.Zero // axis of shape
	for k := range result {
		taken := sym.Not(mask[k])
		for axis, length := range shape {
			result[k] = sym.Select(sym.And(taken, sym.Equal(next, sym.Const(axis))), length, result[k])
		}
		next = sym.Add(next, taken)
	}
	return result
}

// fromEnd counts a negative position back from length.
func fromEnd(position, length sym.Dim) sym.Dim {
	return sym.Select(sym.Less(position, sym.Zero), sym.Add(position, length), position)
}

// length requires that d is not negative, and returns it in a form that shows so.
func (n *node) length(d sym.Dim) sym.Dim {
	n.Require(sym.LessEqual(sym.Zero, d), "an axis cannot have length %v", d)
	return sym.Max(d, sym.Zero)
}

func (n *node) lengths(dims []sym.Dim) []sym.Dim {
	result := make([]sym.Dim, len(dims))
	for i, d := range dims {
		result[i] = n.length(d)
	}
	return result
}

// quotient requires that b divides a.
func (n *node) quotient(a, b sym.Dim) sym.Dim {
	n.Require(sym.Equal(sym.Mod(a, b), sym.Zero), "an axis of length %v does not divide by %v", a, b)
	return sym.Div(a, b)
}
