package nest

import (
	"fmt"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A word of 32 bits holds WordLevels of one column's levels, the first in its low bits.
const (
	LevelBits  = 4
	WordLevels = 32 / LevelBits
)

// Quantized is how a quantised B lies on every device. It is panels of columns, and a panel
// is its blocks in order. A block is a row of scales, one of zero points if there are any,
// and then rows of words. What lies past the edges of B is zero.
type Quantized struct {
	Scale, Zero tensor.DType // as stored; Zero may be 0
	// Bias has been added to the levels, so that none is negative, and not to the zero points.
	Bias           int
	Width, Words   int // columns in a panel, and rows of words in a block
	Panels, Blocks int
}

// QuantizedAs checks q, and returns how the levels b lie on the device that panel packs for.
func QuantizedAs(b tensor.Layout, q problem.Quantization, panel Packer) (*Quantized, error) {
	isFloat := func(t tensor.DType) bool { return t.Compute() == tensor.Float32 && !t.IsNarrow() }
	switch t := b.DType(); {
	case b.Rank() != 2:
		return nil, fmt.Errorf("%w: quantised levels are %v, and must be [K, N]", tensor.ErrShape, b)
	case t != tensor.Int4 && t != tensor.Uint4:
		return nil, fmt.Errorf("%w: quantised levels are %v, and must be int4 or uint4", tensor.ErrDType, t)
	case !isFloat(q.Scale):
		return nil, fmt.Errorf("%w: the scales are %v, and must be float32, float16 or bfloat16", tensor.ErrDType, q.Scale)
	case q.Zero != 0 && q.Zero != t && !isFloat(q.Zero):
		return nil, fmt.Errorf("%w: the zero points are %v, and must be %v, float32, float16 or bfloat16", tensor.ErrDType, q.Zero, t)
	case q.Block < 1 || q.Block%WordLevels != 0 && q.Block < b.Dim(0):
		return nil, fmt.Errorf("%w: a block of %d levels; it must be a multiple of %d, or all %d", tensor.ErrShape, q.Block, WordLevels, b.Dim(0))
	}
	k, n := b.Dim(0), b.Dim(1)
	f := &Quantized{Scale: q.Scale, Zero: scalar.Carrier(q.Zero), Words: (min(q.Block, max(k, 1))-1)/WordLevels + 1}
	if b.DType() == tensor.Int4 {
		f.Bias = 1 << (LevelBits - 1)
	}
	f.Width, _ = panel(tensor.Dense(tensor.Float32, k, n))
	f.Panels, f.Blocks = (n+f.Width-1)/f.Width, (k+f.Block()-1)/f.Block()
	return f, tensor.Dense(tensor.Float32, 3, f.Panels, f.Blocks, f.Words, f.Width).Err() // no offset may overflow
}

// Block returns how many levels of a column share a scale.
func (q *Quantized) Block() int { return q.Words * WordLevels }

// ZerosAt returns the offset of the zero points in a block, in bytes.
func (q *Quantized) ZerosAt() int { return q.Width * q.Scale.Size() }

// WordsAt returns that of its words.
func (q *Quantized) WordsAt() int { return q.ZerosAt() + q.Width*q.Zero.Size() }

// RowBytes returns the size of a row of words.
func (q *Quantized) RowBytes() int { return 4 * q.Width }

// BlockBytes returns the size of a block.
func (q *Quantized) BlockBytes() int { return q.WordsAt() + q.Words*q.RowBytes() }

// PanelBytes returns the size of a panel.
func (q *Quantized) PanelBytes() int { return q.Blocks * q.BlockBytes() }

// readQuantized makes B float32 in groups of a word, and returns a layout with its batch strides.
func (b *builder) readQuantized(f *Contraction, p problem.Contraction, panel Packer) tensor.Layout {
	if !p.PackedB {
		b.fail(hipgo.ErrInvalid, "B is quantised, so it must be packed")
	}
	if b.err == nil {
		f.Quantized, b.err = QuantizedAs(p.B, p.QuantizedB, panel)
	}
	if q := f.Quantized; b.err == nil {
		f.Panel, f.Depth = q.Width, WordLevels
		as := &PackedAs{tensor.Dense(p.B.DType(), p.B.Shape()...), f.Panel, f.Depth, p.QuantizedB}
		b.Operands[B] = Operand{Name: "B", DType: tensor.Float32, Extent: q.Panels * q.PanelBytes(), Packed: as}
	}
	return p.B
}
