package nest

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Lines is what a Scan and a Sort walk: rows of one output and one input.
type Lines struct {
	Signature
	Rows  []Axis
	Along Axis // as long as the input's rows
}

// Scan is the form of a problem.Scan.
type Scan struct {
	Lines
	Pass Pass
}

// Sort is the form of a problem.Sort.
type Sort struct {
	Lines
	Count      int // of the positions in a row of the output
	Descending bool
}

// The operands of a Scatter.
const (
	ScatterOut = iota
	ScatterUpdates
	ScatterIndices
)

// Scatter is the form of a problem.Scatter.
type Scatter struct {
	Signature
	Name          string
	Rows, Columns Axis // of the updates; the output does not move along Rows
	Size, Stride  int  // of the output's rows
	Pass          Pass // zero if an update replaces
}

// lines adds the operands of a problem along the last axis of out.
func (b *builder) lines(out, x tensor.Layout) Lines {
	if b.usable("the output", out) && out.Rank() == 0 {
		b.fail(tensor.ErrShape, "the output is %v, and needs an axis", out)
	}
	b.iterate(out.Shape())
	b.output("the output", out)
	if !b.usable("X", x) {
		return Lines{}
	}
	last := out.Rank() - 1
	if x.Rank() > 0 && x.Dim(-1) > b.shape[last] {
		b.shape[last], b.axes[last].Size = x.Dim(-1), x.Dim(-1)
	}
	b.FirstInput = 1
	b.broadcast("X", x, problem.Memory)
	return Lines{Rows: Simplify(b.axes[:last], 1), Along: b.axes[last]}
}

// combining returns the pass that combines the first input, of type t.
func (b *builder) combining(op problem.Combiner, t tensor.DType) Pass {
	if op > problem.Max {
		b.fail(hipgo.ErrInvalid, "%d is no combiner", op)
	}
	if b.err != nil {
		return Pass{}
	}
	pass := Fold(op, scalar.Leaf(scalar.OpArg, 0, t))
	b.check("the combiner", scalar.Apply(pass.Op, pass.Value, pass.Identity))
	return pass
}

func (b *builder) scanForm(p problem.Scan) *Scan {
	f := &Scan{Lines: b.lines(p.Y, p.X), Pass: b.combining(p.Op, p.X.DType())}
	switch {
	case b.err != nil:
	case f.Along.Size != p.Y.Dim(-1):
		b.fail(tensor.ErrShape, "X is %v, and Y %v", p.X, p.Y)
	case p.X.DType().Compute() != p.Y.DType().Compute():
		b.fail(tensor.ErrDType, "X is %v, and Y %v", p.X.DType(), p.Y.DType())
	}
	return f
}

func (b *builder) sortForm(p problem.Sort) *Sort {
	f := &Sort{Lines: b.lines(p.Positions, p.X), Descending: p.Descending}
	switch t := p.X.DType(); {
	case b.err != nil:
	case p.X.Rank() == 0 || p.X.Dim(-1) < p.Positions.Dim(-1):
		b.fail(tensor.ErrShape, "X is %v, too short for the positions %v", p.X, p.Positions)
	case p.Positions.DType() != tensor.Int64 || !t.IsInteger() && !t.IsFloat():
		b.fail(tensor.ErrDType, "a Sort gives int64 positions of real numbers, not %v of %v", p.Positions.DType(), t)
	default:
		f.Count = p.Positions.Dim(-1)
	}
	return f
}

func (b *builder) scatterForm(p problem.Scatter) *Scatter {
	b.iterate(p.Out.Shape())
	b.output("the output", p.Out)
	b.FirstInput = ScatterUpdates
	switch {
	case !b.operand("the updates", p.Updates, problem.Memory) || !b.operand("the indices", p.Indices, problem.Memory):
	case p.Out.Rank() != 2 || p.Indices.Rank() != 1 || !slices.Equal(p.Updates.Shape(), []int{p.Indices.Dim(0), p.Out.Dim(1)}):
		b.fail(tensor.ErrShape, "the updates %v do not fit the indices %v and the output %v", p.Updates, p.Indices, p.Out)
	case p.Updates.DType() != p.Out.DType() || p.Indices.DType() != tensor.Int64:
		b.fail(tensor.ErrDType, "the updates of %v must be %[1]v and their indices int64, not %v and %v", p.Out.DType(), p.Updates.DType(), p.Indices.DType())
	}
	if b.err != nil {
		return nil
	}
	b.Empty = p.Updates.Len() == 0
	f := &Scatter{Name: p.Name, Size: p.Out.Dim(0), Stride: p.Out.Stride(0), Rows: Axis{Size: p.Updates.Dim(0)}, Columns: b.axes[1]}
	f.Rows.Strides[ScatterUpdates], f.Rows.Strides[ScatterIndices] = p.Updates.Stride(0), p.Indices.Stride(0)
	f.Columns.Strides[ScatterUpdates] = p.Updates.Stride(1)
	if p.Combine {
		f.Pass = b.combining(p.Op, p.Out.DType())
	} else {
		b.moves()
	}
	return f
}
