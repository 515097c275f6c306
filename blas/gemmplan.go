package blas

import (
	"cmp"
	"fmt"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// GemmDesc describes C = epilogue(A·B).
type GemmDesc struct {
	// A is [batch…, M, K], B is [batch…, K, N] and C is [batch…, M, N], with any
	// strides. The batch axes of A and B are broadcast to C's. Sums are kept in the
	// compute type of A and B, and C may have any type.
	A, B, C tensor.Layout
	// ConjA and ConjB conjugate an operand as it is read.
	ConjA, ConjB bool
	// PackedB says that B comes from [tensile.Pack]. Only B's type and shape then matter.
	PackedB bool
	// QuantizedB, unless zero, says that the packed B is 4-bit levels, from [tensile.PackQuantized].
	QuantizedB problem.Quantization
	// Epilogue turns each sum into what is stored. Its inputs are broadcast to C's
	// shape, and one of them may be C itself.
	Epilogue problem.Epilogue
}

// GemmArgs is the memory for one run of a [GemmPlan].
type GemmArgs struct {
	A, B, C tensor.Tensor
	// PackedB takes the place of B, if the plan says so. It serves plans of any M.
	PackedB *tensile.Packed
	// Epilogue has one argument for each of the epilogue's inputs.
	Epilogue []tensile.Arg
}

// A GemmPlan computes products of one description on one device. It is immutable,
// and any number of goroutines may run it, each on its own handle.
type GemmPlan struct {
	a, b, c tensor.Layout
	packedB bool
	inputs  int
	kernel  *tensile.Kernel
}

// NewGemmPlan plans a product. A nil device means the CPU.
func NewGemmPlan(dev *hipgo.Device, d GemmDesc, opts ...tensile.Option) (*GemmPlan, error) {
	product := problem.Contraction{
		C: d.C, A: d.A, B: d.B,
		ConjA: d.ConjA, ConjB: d.ConjB, PackedB: d.PackedB, QuantizedB: d.QuantizedB,
		Epilogue: d.Epilogue,
	}
	kernel, err := tensile.Plan(dev, product, opts...)
	if err != nil {
		return nil, fmt.Errorf("gemm: %w", err)
	}
	if d.PackedB {
		d.B = tensor.Dense(d.B.DType(), d.B.Shape()...)
	}
	return &GemmPlan{a: d.A, b: d.B, c: d.C, packedB: d.PackedB, inputs: len(d.Epilogue.Inputs), kernel: kernel}, nil
}

// Solution returns how the plan computes its product.
func (p *GemmPlan) Solution() tensile.Solution { return p.kernel.Solution() }

// Run computes the product on h's stream, and allocates nothing. The tensors must
// have the planned layouts, and C must not overlap A or B.
func (p *GemmPlan) Run(h *tensile.Handle, args GemmArgs) error {
	if err := p.check(&args); err != nil {
		return fmt.Errorf("gemm: %w", err)
	}
	b := tensile.Memory(args.B.Span())
	if p.packedB {
		b = args.PackedB.Arg()
	}
	var room [problem.MaxOperands]tensile.Arg
	all := append(room[:0], tensile.Memory(args.C.Span()), tensile.Memory(args.A.Span()), b)
	if err := p.kernel.Run(h, append(all, args.Epilogue...)...); err != nil {
		return fmt.Errorf("gemm: %w", err)
	}
	return nil
}

func (p *GemmPlan) check(args *GemmArgs) error {
	if err := cmp.Or(match("C", &args.C, &p.c), match("A", &args.A, &p.a), apart("A", &args.A, &args.C)); err != nil {
		return err
	}
	switch {
	case len(args.Epilogue) != p.inputs:
		return blame("Epilogue", ErrInvalid, "the plan has %d inputs, and got %d", p.inputs, len(args.Epilogue))
	case p.packedB != (args.PackedB != nil):
		return blame("PackedB", ErrInvalid, "set it in both the description and the arguments, or in neither")
	case !p.packedB:
		return cmp.Or(match("B", &args.B, &p.b), apart("B", &args.B, &args.C))
	}
	return match("PackedB", &tensor.Tensor{Layout: args.PackedB.Layout()}, &p.b)
}

// match checks that the argument called name has the planned layout.
func match(name string, t *tensor.Tensor, planned *tensor.Layout) error {
	if t.Matches(*planned) {
		return nil
	}
	if err := t.Err(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	kind := tensor.ErrShape
	if t.DType() != planned.DType() {
		kind = tensor.ErrDType
	}
	return blame(name, kind, "it is %v, and the plan is for %v", t.Layout, *planned)
}

// apart refuses an input that plainly overlaps C: both start at one place, or
// neither has gaps. Views with gaps may interleave.
func apart(name string, in, c *tensor.Tensor) error {
	if !in.Span().Overlaps(c.Span()) {
		return nil
	}
	solid := func(t *tensor.Tensor) bool { return t.Extent() == t.Len()*t.DType().Size() }
	if in.Span().Address() == c.Span().Address() || solid(in) && solid(c) {
		return blame("C", ErrOverlap, "it shares elements with %s", name)
	}
	return nil
}

// blame returns an error of a kind about the argument called name.
func blame(name string, kind error, format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", name, kind, fmt.Sprintf(format, args...))
}
