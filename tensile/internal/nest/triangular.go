package nest

import (
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// The operands of a Triangular.
const (
	TriangularB = iota
	TriangularA
	TriangularScale
)

// Triangular is the form of a problem.Triangular. Its triangle is always the
// lower: an upper one is walked from its far corner.
type Triangular struct {
	Signature
	Batch []Axis
	// Rows runs down A and B, Depth across A, and Columns across B.
	Rows, Depth, Columns Axis
	TriangularMode
}

// A TriangularMode is what a Triangular's code depends on, besides its type.
type TriangularMode struct{ Solve, UnitDiagonal, ConjA, Scaled bool }

func (b *builder) triangularForm(p problem.Triangular) *Triangular {
	t, n, batch := p.B.DType(), p.B.Dim(-2), p.B.Rank()-2
	b.iterate(p.B.Shape())
	b.output("B", p.B)
	b.operand("A", p.A, problem.Memory)
	b.FirstInput = TriangularScale
	if p.Scaled {
		b.operand("the scale", tensor.Dense(t), problem.Scalar)
	}
	switch {
	case batch < 0 || p.A.Rank() < 2 || p.A.Dim(-1) != n || p.A.Dim(-2) != n:
		b.fail(tensor.ErrShape, "A is %v and B is %v; they must end in N×N and N×columns", p.A, p.B)
	case n > problem.MaxTriangle:
		b.fail(tensor.ErrShape, "a Triangular has at most %d rows, not %d", problem.MaxTriangle, n)
	case p.A.DType() != t || t != tensor.Float32 && t != tensor.Float64 && !t.IsComplex():
		b.fail(tensor.ErrDType, "A is %v and B is %v; both must be float32, float64, complex64 or complex128", p.A.DType(), t)
	}
	if b.err != nil {
		return nil
	}
	b.batchStrides(TriangularA, p.A, 2, batch)
	f := &Triangular{
		Batch: Simplify(b.axes[:batch], TriangularB), Rows: b.axes[batch], Depth: Axis{Size: n}, Columns: b.axes[batch+1],
		TriangularMode: TriangularMode{p.Solve, p.UnitDiagonal, p.ConjA && t.IsComplex(), p.Scaled},
	}
	f.Rows.Strides[TriangularA], f.Depth.Strides[TriangularA] = p.A.Stride(-2), p.A.Stride(-1)
	if p.Upper {
		b.reverse(&f.Rows)
		b.reverse(&f.Depth)
	}
	return f
}

// reverse makes every operand walk an axis from its far end.
func (b *builder) reverse(axis *Axis) {
	for i := range b.Operands {
		b.Operands[i].Origin += (axis.Size - 1) * axis.Strides[i]
		axis.Strides[i] = -axis.Strides[i]
	}
}
