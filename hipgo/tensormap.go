package hipgo

import (
	"fmt"

	"github.com/shale-go/shale/hipgo/internal/driver"
)

// TensorMapDesc describes a tensor, and the boxes in which NVIDIA's copy engine moves
// it to and from shared memory. Dimensions go innermost first. What a box covers
// outside the tensor reads as zero, and is not written.
type TensorMapDesc struct {
	// Rank is the number of dimensions, 1 to 5.
	Rank int
	// ElementSize is 1, 2, 4 or 8 bytes.
	ElementSize int
	// Sizes and Box count elements. A box has at most 256 along a dimension, and
	// its rows are multiples of 16 bytes.
	Sizes, Box [5]int
	// Strides count bytes, and are multiples of 16. The first is not used: the
	// innermost dimension is dense.
	Strides [5]int
	// Swizzle is 0, or the width of the pattern in shared memory: 32, 64 or 128
	// bytes, and no less than a box's row.
	Swizzle int
	// Im2col is for convolutions. The tensor is then channels, Rank − 2 spatial dimensions
	// and images, and a box is Box[0] channels of each of Box[1] pixels. Those follow
	// one another along Walks, from the end of one image into the next.
	Im2col bool
	Walks  [3]Im2colWalk
}

// An Im2colWalk visits Count pixels along a spatial dimension, from First on and Step apart. The
// first and the last may lie outside the image. Step is at most 8, and in a tiling
// of rank 5 each end lies within 15 of the image's; the driver checks that.
type Im2colWalk struct{ First, Count, Step int }

// TensorMap is an encoded [TensorMapDesc] of some memory. A kernel takes it as a const
// __grid_constant__ struct of 128 bytes, aligned to 64.
type TensorMap struct {
	encoded [driver.TensorMapSize]byte
	span    Span
}

// NewTensorMap encodes a tiling of s, which must start on a multiple of 16 bytes.
// It allocates nothing. The target must have [TensorMaps].
func (d *Device) NewTensorMap(s Span, t TensorMapDesc) (TensorMap, error) {
	if !d.properties.Target.Features.Has(TensorMaps) {
		return TensorMap{}, fmt.Errorf("%w: %v has no tensor maps", ErrUnsupported, d)
	}
	if err := d.Check(s); err != nil {
		return TensorMap{}, err
	}
	if fault := t.fault(s); fault != "" {
		return TensorMap{}, fmt.Errorf("%w: tiling %+v of %d bytes: %s", ErrInvalid, t, s.length, fault)
	}
	m := driver.TensorMap{Base: s.handle(), Rank: t.Rank, ElementSize: t.ElementSize, Swizzle: t.Swizzle, Im2col: t.Im2col}
	for i := range t.Rank {
		m.Sizes[i], m.Box[i], m.Steps[i] = uint64(t.Sizes[i]), uint32(t.Box[i]), 1
		if i > 0 {
			m.Strides[i-1] = uint64(t.Strides[i])
		}
	}
	for i := 0; t.Im2col && i < t.Rank-2; i++ {
		w := t.Walks[i]
		m.Lower[i], m.Upper[i], m.Steps[i+1] = int32(w.First), int32(w.First+(w.Count-1)*w.Step+1-t.Sizes[i+1]), uint32(w.Step)
	}
	encoded, err := d.gpu.EncodeTensorMap(m)
	return TensorMap{encoded, s}, driverError("encoding a tensor map", err)
}

// fault says which rule t breaks, if any.
func (t TensorMapDesc) fault(s Span) string {
	row := t.Box[0] * t.ElementSize
	switch {
	case t.Rank < 1 || t.Rank > len(t.Sizes):
		return "the rank must be 1 to 5"
	case t.ElementSize != 1 && t.ElementSize != 2 && t.ElementSize != 4 && t.ElementSize != 8:
		return "an element must have 1, 2, 4 or 8 bytes"
	case t.Swizzle != 0 && t.Swizzle != 32 && t.Swizzle != 64 && t.Swizzle != 128:
		return "the swizzle must be 0, 32, 64 or 128"
	case s.Address()%16 != 0 || row%16 != 0:
		return "the address and a box's row must be multiples of 16 bytes"
	case t.Swizzle != 0 && row > t.Swizzle:
		return "a box's row must fit the swizzle"
	}
	room := s.length - t.ElementSize
	t.Strides[0] = t.ElementSize
	for i := range t.Rank {
		steps, stride := t.Sizes[i]-1, t.Strides[i]
		switch {
		case steps < 0 || (i < 2 || !t.Im2col) && (t.Box[i] < 1 || t.Box[i] > 256):
			return "sizes must be positive, and a box's at most 256"
		case stride < 0 || i > 0 && stride%16 != 0:
			return "strides must be multiples of 16 bytes"
		case room < 0 || stride > 0 && steps > room/stride:
			return "the tensor does not fit the span"
		}
		room -= steps * stride
	}
	return ""
}

// TensorMap adds a tensor map. Launch checks its memory as it does a Span.
func (a *Args) TensorMap(m TensorMap) {
	a.uses(m.span)
	a.Bytes(m.encoded[:])
}
