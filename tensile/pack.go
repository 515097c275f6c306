package tensile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/cpu"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Packed is the B of a Contraction, on a device, in the order that its kernels
// read best. It serves any A and C.
type Packed struct {
	from   nest.PackedAs
	buffer *hipgo.Buffer
	// saturating, unless 0, is the depth that the elements proved safe for, in place of from's.
	saturating int
	levelling  *cpu.Levelling // unless nil, how the columns were scaled
}

// Pack copies b, which is [batch…, K, N], to h's device. It may lie there or in
// host memory, and is not needed once Pack returns.
func Pack(h *Handle, b tensor.Tensor) (*Packed, error) {
	if err := b.Err(); err != nil {
		return nil, err
	}
	if b.Rank() < 2 {
		return nil, fmt.Errorf("%w: B is %v, and must be [batch…, K, N]", tensor.ErrShape, b.Layout)
	}
	dev := h.Device()
	width, depth := backendFor(dev.Target()).Panel(dev.Target(), b.Layout)
	layout := nest.Packing(b.Layout, width, depth)
	if err := layout.Err(); err != nil {
		return nil, err
	}
	levelling, bytes := cpu.LevellingOf(dev.Target(), b.Layout, layout), layout.Extent()
	if levelling != nil {
		bytes = levelling.Bytes()
	}
	buffer, err := dev.Alloc(bytes)
	if err != nil {
		return nil, err
	}
	p := &Packed{from: nest.PackedAs{Layout: tensor.Dense(b.DType(), b.Shape()...), Panel: width, Depth: depth}, buffer: buffer, levelling: levelling}
	if err = packInto(h, buffer.Span(), b, layout); err == nil && levelling != nil {
		scope := h.Enter()
		defer scope.Exit()
		err = levelling.Apply(scope.Handle().Stream(), buffer.Span())
	} else if err == nil {
		if p.saturating = cpu.SaturatingDepth(dev.Target(), b.Layout, buffer.Span()); p.saturating != 0 {
			err = packInto(h, buffer.Span(), b, p.packing())
		}
	}
	if err != nil {
		return nil, errors.Join(err, buffer.Close())
	}
	return p, nil
}

func (p *Packed) packing() tensor.Layout {
	return nest.Packing(p.Layout(), p.from.Panel, cmp.Or(p.saturating, p.from.Depth))
}

func packInto(h *Handle, dst hipgo.Span, b tensor.Tensor, layout tensor.Layout) error {
	scope := h.Enter()
	defer scope.Exit()
	h = scope.Handle()
	if b.Span().IsHost() && h.device.Target().IsGPU() {
		// Packing on the host spares compiling a kernel for each layout of weights.
		staged, err := hipgo.Host().Alloc(layout.Extent())
		if err != nil {
			return err
		}
		defer staged.Close()
		if err := packInto(nil, staged.Span(), b, layout); err != nil {
			return err
		}
		return h.Stream().Copy(dst, staged.Span())
	}
	if groups, ok := asWords(b, layout.Dim(-1)); ok {
		b, layout = groups, nest.Packing(groups.Layout, layout.Dim(-2), 1)
	}
	if err := clearPadding(h, tensor.View(dst, layout), b.Dim(-2), b.Dim(-1)); err != nil {
		return err
	}
	pack := func(panels, piece tensor.Tensor) error { return Copy(h, panels, piece) }
	return errors.Join(eachPiece(tensor.View(dst, layout), b, pack), h.Sync())
}

// asWords views each group of b as one int32, which vectors can transpose, if it lies in the host's memory as one.
func asWords(b tensor.Tensor, depth int) (tensor.Tensor, bool) {
	shape, strides, k := b.Shape(), b.Strides(), b.Rank()-2
	if depth == 1 || depth*b.DType().Size() != tensor.Int32.Size() || strides[k] != 1 || shape[k]%depth != 0 || !b.Span().IsHost() {
		return b, false
	}
	shape[k], strides[k] = shape[k]/depth, depth
	for axis, stride := range strides {
		if shape[axis] > 1 && (stride < 0 || stride%depth != 0) {
			return b, false
		}
		strides[axis] /= depth
	}
	return tensor.View(b.Span(), tensor.Strided(tensor.Int32, shape, strides)), true
}

// clearPadding zeroes at least the part of the panels that k × n elements leave over.
func clearPadding(h *Handle, panels tensor.Tensor, k, n int) error {
	switch {
	case k%panels.Dim(-1) != 0:
	case n%panels.Dim(-2) == 0:
		return nil
	case panels.Dim(0) == 1:
		panels = panels.Slice(1, panels.Dim(1)-1, 1, 1)
	}
	return h.Stream().Fill(panels.Span(), 0)
}

// eachPiece pairs the parts of b with their places in its panels.
func eachPiece(panels, b tensor.Tensor, visit func(panels, piece tensor.Tensor) error) error {
	k, depth := b.Dim(-2), panels.Dim(-1)
	for layer := range min(depth, k) {
		rows := (k - layer + depth - 1) / depth
		if err := eachOfLayer(panels.Slice(2, 0, rows, 1).Slice(4, layer, 1, 1), b.Slice(b.Rank()-2, layer, rows, depth), visit); err != nil {
			return err
		}
	}
	return nil
}

// eachOfLayer takes the rows of B that have the same place in their groups.
// The whole panels are one strided piece, and the ragged one is another.
func eachOfLayer(panels, b tensor.Tensor, visit func(panels, piece tensor.Tensor) error) error {
	r, k, n, width := b.Rank()-2, b.Dim(-2), b.Dim(-1), panels.Dim(-2)
	batch := b.Shape()[:r]
	panels = panels.Reshape(slices.Concat(batch, panels.Shape()[1:4])...)
	for _, part := range []struct{ first, count, width int }{{0, n / width, width}, {n / width, 1, n % width}} {
		if part.count*part.width == 0 {
			continue
		}
		from := b.Slice(r+1, part.first*width, part.count*part.width, 1).Reshape(slices.Concat(batch, []int{k, part.count, part.width})...)
		order := []int{0, 1, 2, 3, 4, 5, 6, 7}[:min(r+3, tensor.MaxRank)]
		slices.Reverse(order[r : r+2])
		to := panels.Slice(r, part.first, part.count, 1).Slice(r+2, 0, part.width, 1)
		if err := visit(to, from.Permute(order...)); err != nil {
			return err
		}
	}
	return nil
}

// Unpack copies what [Pack] packed back to b, which has p's shape and lies on h's device.
func (p *Packed) Unpack(h *Handle, b tensor.Tensor) error {
	if p.from.Quantization != (problem.Quantization{}) {
		return fmt.Errorf("%w: quantised weights cannot be unpacked", hipgo.ErrUnsupported)
	}
	if !slices.Equal(b.Shape(), p.Layout().Shape()) {
		return cmp.Or(b.Err(), fmt.Errorf("%w: cannot unpack %v into %v", tensor.ErrShape, p.Layout(), b.Layout))
	}
	memory := p.buffer.Span()
	if p.levelling != nil {
		restored, err := hipgo.Host().Alloc(memory.Len())
		if err != nil {
			return err
		}
		defer restored.Close()
		if err := p.levelling.Undo(restored.Span(), memory); err != nil {
			return err
		}
		memory = restored.Span()
	}
	panels := tensor.View(memory, p.packing())
	return eachPiece(panels, b, func(panels, piece tensor.Tensor) error { return Copy(h, piece, panels) })
}

// Layout returns the type and shape of the tensor that was packed, as a
// Contraction's B.
func (p *Packed) Layout() tensor.Layout { return p.from.Layout }

// Arg returns p as the argument B of a Contraction that sets PackedB.
func (p *Packed) Arg() Arg {
	arg := Memory(p.buffer.Span())
	arg.packed, arg.arg.Saturating = p, p.saturating != 0
	return arg
}

// Close frees the memory, after the work in flight. Closing it again, or closing nil, does nothing.
func (p *Packed) Close() error {
	if p == nil {
		return nil
	}
	return p.buffer.Close()
}
