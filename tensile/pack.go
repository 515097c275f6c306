package tensile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/tensor"
)

// Packed is the B of a Contraction, on a device, in the order that its kernels
// read best. It serves any A and C.
type Packed struct {
	from   nest.PackedAs
	buffer *hipgo.Buffer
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
	panel := backendFor(dev.Target()).Panel(dev.Target(), b.Layout)
	layout := nest.Packing(b.Layout, panel)
	if err := layout.Err(); err != nil {
		return nil, err
	}
	buffer, err := dev.Alloc(layout.Extent())
	if err != nil {
		return nil, err
	}
	if err := packInto(h, buffer.Span(), b, layout); err != nil {
		return nil, errors.Join(err, buffer.Close())
	}
	return &Packed{nest.PackedAs{Layout: tensor.Dense(b.DType(), b.Shape()...), Panel: panel}, buffer}, nil
}

func packInto(h *Handle, dst hipgo.Span, b tensor.Tensor, layout tensor.Layout) error {
	scope := h.Enter()
	defer scope.Exit()
	h = scope.Handle()
	if b.Span().IsHost() && h.device.Target().IsGPU() {
		// Packing on the host spares compiling a kernel for each layout of weights.
		staged := tensor.New(layout.DType(), layout.Len())
		if err := packInto(nil, staged.Span(), b, layout); err != nil {
			return err
		}
		return h.Stream().Copy(dst, staged.Span())
	}
	k, n, panel := b.Dim(-2), b.Dim(-1), layout.Dim(-1)
	batch := b.Shape()[:b.Rank()-2]
	panels := tensor.View(dst, layout).Reshape(slices.Concat(batch, layout.Shape()[1:])...)
	if n%panel != 0 {
		if err := h.Stream().Fill(dst, 0); err != nil {
			return err
		}
	}
	// The whole panels are one strided copy, and the ragged one is another.
	for _, part := range []struct{ first, count, width int }{{0, n / panel, panel}, {n / panel, 1, n % panel}} {
		if part.count*part.width == 0 {
			continue
		}
		r := len(batch)
		from := b.Slice(r+1, part.first*panel, part.count*part.width, 1).Reshape(slices.Concat(batch, []int{k, part.count, part.width})...)
		order := []int{0, 1, 2, 3, 4, 5, 6, 7}[:min(r+3, tensor.MaxRank)]
		slices.Reverse(order[r : r+2])
		to := panels.Slice(r, part.first, part.count, 1).Slice(r+2, 0, part.width, 1)
		if err := Copy(h, to, from.Permute(order...)); err != nil {
			return err
		}
	}
	return h.Sync()
}

// Layout returns the type and shape of the tensor that was packed, as a
// Contraction's B.
func (p *Packed) Layout() tensor.Layout { return p.from.Layout }

// Arg returns p as the argument B of a Contraction that sets PackedB.
func (p *Packed) Arg() Arg {
	arg := Memory(p.buffer.Span())
	arg.packed = p
	return arg
}

// Close frees the memory, after the work in flight.
func (p *Packed) Close() error { return p.buffer.Close() }
