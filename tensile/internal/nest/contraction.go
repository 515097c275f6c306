package nest

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// The operands of a Contraction, before its inputs.
const (
	C = iota
	A
	B
)

// Contraction is the form of a problem.Contraction. Batch axes that share one B
// have become more rows, where the strides allow it.
type Contraction struct {
	Signature
	Batch        []Axis
	M, N, K      Axis
	ConjA, ConjB bool
	TF32         bool // only if both operands are float32
	Paired       bool // only if both are, and B is packed
	Exchanged    bool // operand A is argument B, and the reverse
	// Panel, unless 0, says that B is packed as Packing lays it out for Panel and Depth.
	// Its strides along K and N are then Panel and Depth, from one group to the next.
	Panel, Depth int
	Quantized    *Quantized  // unless nil, how B lies instead; it then has no strides
	Patches      *Patches    // unless nil, where A's elements are; its strides along M and K are 0
	Value        scalar.Expr // what is stored, in C's compute type
}

// Patches is how a convolution reads A. M runs over the images and then each
// slide's output positions; K over each slide's taps and then the channels.
type Patches struct {
	Images, ImageStride     int
	Slides                  []Slide
	Channels, ChannelStride int
}

// Packing returns the layout of b packed in panels of the given width, with each
// column's elements in groups of depth: [batch, panel, group, column, depth].
// What lies past the edges of b is zero.
func Packing(b tensor.Layout, width, depth int) tensor.Layout {
	batch := 1
	for axis := range b.Rank() - 2 {
		batch *= b.Dim(axis)
	}
	return tensor.Dense(b.DType(), batch, (b.Dim(-1)+width-1)/width, (b.Dim(-2)+depth-1)/depth, width, depth)
}

func (b *builder) contractionForm(p problem.Contraction, panel Packer) *Contraction {
	rowAxes := max(len(p.Patches), 1)
	batch := p.C.Rank() - rowAxes - 1
	b.iterate(p.C.Shape())
	b.output("C", p.C)
	b.operand("A", p.A, problem.Memory)
	b.operand("B", p.B, problem.Memory)
	sum, quantized := p.A.DType().Compute(), p.QuantizedB != problem.Quantization{}
	switch {
	case batch < 0 || p.A.Rank() <= rowAxes || p.B.Rank() < 2:
		b.fail(tensor.ErrShape, "A is %v, B is %v and C is %v: one has too few axes", p.A, p.B, p.C)
	case quantized && sum != tensor.Float32:
		b.fail(tensor.ErrDType, "A is %v, and B is quantised; A must be float32, float16 or bfloat16", p.A.DType())
	case !quantized && sum != p.B.DType().Compute() || sum == tensor.Bool:
		b.fail(tensor.ErrDType, "A is %v and B is %v; they must be numbers of one compute type", p.A.DType(), p.B.DType())
	}
	b.takesBound = true
	f := &Contraction{Value: b.epilogue(p.Epilogue, sum)}
	if b.err != nil {
		return nil
	}
	f.ConjA, f.ConjB = p.ConjA && sum.IsComplex(), p.ConjB && sum.IsComplex()
	f.TF32 = p.TF32 && p.A.DType() == tensor.Float32 && p.B.DType() == tensor.Float32
	f.Paired = p.Paired && p.PackedB && !quantized && p.A.DType() == tensor.Float32 && p.B.DType() == tensor.Float32
	f.M, f.N, f.K = Axis{Size: 1}, b.axes[len(b.axes)-1], Axis{Size: p.B.Dim(-2)}
	for _, axis := range b.axes[batch : batch+rowAxes] {
		if !merge(&f.M, axis) && !b.Empty {
			b.fail(tensor.ErrShape, "the positions of C, %v, or of an epilogue input are not evenly spaced", p.C)
		}
	}
	b.readA(f, p)
	b.batchStrides(A, p.A, rowAxes+1, batch)
	b.batchStrides(B, b.readB(f, p, panel), 2, batch)
	f.foldBatch(Simplify(b.axes[:batch], C))
	return f
}

func (b *builder) readA(f *Contraction, p problem.Contraction) {
	fits, k := p.B.Dim(-1) == f.N.Size, float64(p.A.Dim(-1))
	if len(p.Patches) == 0 {
		fits = fits && p.A.Dim(-2) == f.M.Size
		f.M.Strides[A], f.K.Strides[A] = p.A.Stride(-2), p.A.Stride(-1)
	} else {
		f.Patches = &Patches{Images: 1, Slides: b.slides(p.Patches, p.A, p.C), Channels: p.A.Dim(-1), ChannelStride: p.A.Stride(-1)}
		for _, s := range p.Patches {
			k *= float64(s.Taps)
		}
	}
	if !fits || k != float64(f.K.Size) {
		b.fail(tensor.ErrShape, "A, %v, times B, %v, does not give C, %v", p.A, p.B, p.C)
	}
}

// readB sets B's strides along K and N, and returns a layout with its batch strides.
func (b *builder) readB(f *Contraction, p problem.Contraction, panel Packer) tensor.Layout {
	if p.QuantizedB != (problem.Quantization{}) {
		return b.readQuantized(f, p, panel)
	}
	l := p.B
	if !p.PackedB {
		f.K.Strides[B], f.N.Strides[B] = l.Stride(-2), l.Stride(-1)
		return l
	}
	f.Panel, f.Depth = panel(l)
	f.K.Strides[B], f.N.Strides[B] = f.Panel, f.Depth
	packed := Packing(l, f.Panel, f.Depth)
	if !b.usable("packed B", packed) {
		return l
	}
	op := &b.Operands[B]
	op.Origin, op.Extent, op.Packed = 0, packed.Extent(), &PackedAs{Layout: tensor.Dense(l.DType(), l.Shape()...), Panel: f.Panel, Depth: f.Depth}
	return tensor.Dense(l.DType(), append(l.Shape()[:l.Rank()-2], packed.Dim(1)*packed.Dim(2), f.Panel*f.Depth)...)
}

// batchStrides broadcasts all but the last inner axes of l to the batch axes.
func (b *builder) batchStrides(operand int, l tensor.Layout, inner, batch int) {
	own := l.Rank() - inner
	full := tensor.Strided(l.DType(), l.Shape()[:own], l.Strides()[:own]).Broadcast(b.shape[:batch]...)
	if b.usable("the batch axes of "+b.Operands[operand].Name, full) {
		for i := range batch {
			b.axes[i].Strides[operand] = full.Stride(i)
		}
	}
}

// foldBatch sets f.Batch to batch, less the innermost axis that can lengthen M instead.
func (f *Contraction) foldBatch(batch []Axis) {
	for i, axis := range slices.Backward(batch) {
		rows := axis
		if f.Patches != nil {
			rows.Strides[A] = 0
		}
		if axis.Strides[B] != 0 || !merge(&rows, f.M) {
			continue
		}
		if f.M = rows; f.Patches != nil {
			f.Patches.Images, f.Patches.ImageStride = axis.Size, axis.Strides[A]
		}
		batch = slices.Delete(batch, i, i+1)
		break
	}
	f.Batch = Simplify(batch, C)
}

// Transposed returns the same product as Cᵀ = Bᵀ·Aᵀ, with the operands A and B
// exchanged. It applies only where B is not packed and A is not patches.
func (f *Contraction) Transposed() *Contraction {
	t := *f
	t.Operands, t.Batch = slices.Clone(f.Operands), slices.Clone(f.Batch)
	t.Operands[A], t.Operands[B] = f.Operands[B], f.Operands[A]
	t.M, t.N, t.ConjA, t.ConjB = f.N, f.M, f.ConjB, f.ConjA
	t.Exchanged = !f.Exchanged
	exchange := func(a *Axis) { a.Strides[A], a.Strides[B] = a.Strides[B], a.Strides[A] }
	exchange(&t.M)
	exchange(&t.N)
	exchange(&t.K)
	for i := range t.Batch {
		exchange(&t.Batch[i])
	}
	return &t
}
