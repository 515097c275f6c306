package tensor

import (
	"fmt"
	"slices"
)

// Permute reorders the axes: axis i of the result is axis axes[i] of l.
func (l Layout) Permute(axes ...int) Layout {
	if l.Err() != nil {
		return l
	}
	out, seen := l, 0
	for i, axis := range axes {
		if len(axes) != l.Rank() || axis < 0 || axis >= l.Rank() {
			break
		}
		seen |= 1 << axis
		out.shape[i], out.strides[i] = l.shape[axis], l.strides[axis]
	}
	if seen != 1<<len(axes)-1 || len(axes) != l.Rank() {
		return badShape("%v is not an order of the axes of %v", slices.Clone(axes), l)
	}
	return out
}

// Broadcast repeats l to fill shape, by NumPy's rules.
func (l Layout) Broadcast(shape ...int) Layout {
	if l.Err() != nil {
		return l
	}
	var strides [MaxRank]int
	rank := min(len(shape), MaxRank)
	fits := l.Rank() <= rank
	for axis, size := range shape[:rank] {
		switch l.Dim(axis - rank) {
		case 1:
		case size:
			strides[axis] = l.Stride(axis - rank)
		default:
			fits = false
		}
	}
	if !fits {
		return badShape("%v does not broadcast to %v", l, slices.Clone(shape))
	}
	return Strided(l.dtype, shape, strides[:rank])
}

// Reshape returns the same elements, in row-major order, under a new shape. It
// fails if no strides can express that.
func (l Layout) Reshape(shape ...int) Layout {
	if l.Err() != nil {
		return l
	}
	out := Dense(l.dtype, shape...)
	switch {
	case out.err != nil:
		return out
	case out.Len() != l.Len():
		return badShape("%v has %d elements, and %v has %d", l, l.Len(), out.Shape(), out.Len())
	case out.Len() == 0:
		return out
	}
	// From the innermost axis outwards, carve each new axis from a run of evenly
	// spaced elements, and lengthen the run with old axes when it doesn't divide.
	next, run, stride := l.Rank()-1, 1, 1
	for axis := len(shape) - 1; axis >= 0; axis-- {
		for ; run%shape[axis] != 0; next-- {
			if run == 1 {
				stride = l.strides[next]
			} else if l.shape[next] > 1 && l.strides[next] != run*stride {
				return badShape("%v cannot be viewed as %v without a copy", l, out.Shape())
			}
			run *= l.shape[next]
		}
		out.strides[axis] = stride
		run, stride = run/shape[axis], stride*shape[axis]
	}
	return out
}

// Permute returns a view with the axes reordered, as [Layout.Permute] does.
func (t Tensor) Permute(axes ...int) Tensor { return Tensor{t.Layout.Permute(axes...), t.span} }

// Broadcast returns a view that repeats t, as [Layout.Broadcast] does.
func (t Tensor) Broadcast(shape ...int) Tensor { return Tensor{t.Layout.Broadcast(shape...), t.span} }

// Reshape returns a view with a new shape, as [Layout.Reshape] does.
func (t Tensor) Reshape(shape ...int) Tensor { return Tensor{t.Layout.Reshape(shape...), t.span} }

// Slice returns a view of count positions along an axis, the first at start and
// each one step beyond the last. The step may be negative.
func (t Tensor) Slice(axis, start, count, step int) Tensor {
	if t.Err() != nil {
		return t
	}
	if axis < 0 || axis >= t.Rank() {
		return Tensor{Layout: badShape("%v has no axis %d", t.Layout, axis)}
	}
	size := t.shape[axis]
	if count <= 1 {
		step = 1
	}
	reach := boundedProduct(uint(max(count-1, 0)), uint(abs(step)))
	last := start + (count-1)*step
	if count < 0 || count > 0 && (reach >= uint(size) || min(start, last) < 0 || max(start, last) >= size) {
		return Tensor{Layout: badShape("%d positions from %d in steps of %d leave axis %d of %v", count, start, step, axis, t.Layout)}
	}
	l := t.Layout
	l.shape[axis], l.strides[axis] = count, step*t.strides[axis]
	offset := 0
	if l.Len() > 0 {
		offset = t.Origin() + start*t.strides[axis] - l.Origin()
	}
	span, err := t.span.Slice(offset*l.dtype.Size(), l.Extent())
	if err != nil {
		return Tensor{Layout: Layout{err: fmt.Errorf("slicing %v: %w", t.Layout, err)}}
	}
	return View(span, l)
}
