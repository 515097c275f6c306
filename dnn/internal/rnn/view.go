package rnn

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Slot names a piece of a run's memory.
type Slot int

// The tensors of a layer. The gradient of one of them has its layout, and is in the slot that Gradient returns.
const (
	absent Slot = iota
	X
	Y
	H0
	C0
	HN
	CN
	W
	R
	BiasW
	BiasR
	Peepholes
	Lengths
	tensors
)

const (
	// Reserve carries what a layer's forward pass leaves for its backward ones.
	Reserve = 2*tensors + iota
	workspace
	slots
	// These are not memory.
	panels
	positions
)

// Gradient returns the slot of the gradient of s.
func (s Slot) Gradient() Slot { return tensors + s }

// A view is some elements in a slot. The zero view is absent, and so is all that is cut from it.
type view struct {
	tensor.Layout
	slot   Slot
	origin int // bytes from the start of the slot to index 0; for panels, which they are
	stride int // bytes from one step of a loop to the next
}

func viewOf(slot Slot, l tensor.Layout) view {
	if l == (tensor.Layout{}) {
		return view{}
	}
	return view{Layout: l, slot: slot, origin: l.Origin() * l.DType().Size()}
}

// carve returns a view of the bytes of a slot that follow the used ones, and uses them.
func carve(slot Slot, used *int, l tensor.Layout) view {
	const alignment = 256
	v := view{Layout: l, slot: slot, origin: *used}
	*used += (l.Extent() + alignment - 1) / alignment * alignment
	return v
}

func (v view) with(l tensor.Layout) view {
	if v.slot != absent {
		v.Layout = l
	}
	return v
}

// slice returns count positions along an axis, from start on.
func (v view) slice(axis, start, count int) view { return v.every(axis, start, count, 1) }

// flip reverses an axis.
func (v view) flip(axis int) view { return v.every(axis, max(v.Dim(axis)-1, 0), v.Dim(axis), -1) }

func (v view) every(axis, start, count, step int) view {
	if v.slot == absent || v.Err() != nil {
		return v
	}
	shape, strides := v.Shape(), v.Strides()
	v.origin += start * strides[axis] * v.DType().Size()
	shape[axis], strides[axis] = count, step*strides[axis]
	return v.with(tensor.Strided(v.DType(), shape, strides))
}

// at returns one position of an axis, without that axis.
func (v view) at(axis, position int) view {
	if v = v.slice(axis, position, 1); v.slot == absent || v.Err() != nil {
		return v
	}
	return v.reshape(slices.Delete(v.Shape(), axis, axis+1)...)
}

// stepping returns the position along axis 1 that is so far ahead of a loop's step.
// An axis of one position stays there.
func (v view) stepping(ahead int) view {
	const axis = 1
	if v.Dim(axis) == 1 {
		return v.at(axis, 0)
	}
	v.stride = v.Stride(axis) * v.DType().Size()
	return v.at(axis, ahead)
}

func (v view) reshape(shape ...int) view { return v.with(v.Reshape(shape...)) }
func (v view) transposed() view          { return v.with(v.Permute(0, 2, 1)) }

// A place is what a run needs to know of a view.
type place struct {
	slot                  Slot
	start, length, stride int
}

func (v view) place() place {
	if v.slot == panels {
		return place{slot: panels, start: v.origin}
	}
	return place{v.slot, v.origin - v.Origin()*v.DType().Size(), v.Extent(), v.stride}
}

func (p *place) arg(m *Memory, step int) (tensile.Arg, error) {
	switch {
	case p.slot == panels && p.start >= len(m.Panels):
		return tensile.Arg{}, fmt.Errorf("%w: the weights were packed for another cell or device", tensile.ErrInvalid)
	case p.slot == panels:
		return m.Panels[p.start].Arg(), nil
	case p.slot == positions:
		return tensile.Value[int32](0), nil
	case p.length == 0:
		return tensile.Arg{}, nil
	}
	span, err := m.Spans[p.slot].Slice(p.start+step*p.stride, p.length)
	return tensile.Memory(span), err
}
