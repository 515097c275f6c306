package nest

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// The operands of a CTC.
const (
	CTCLoss = iota
	CTCGradient
	CTCLogits
	CTCNormalizers
	CTCLabels
	CTCLengths
	CTCLabelLengths
)

// What a CTC can find wrong in its data.
const (
	BadLength = iota
	BadLabelLength
	BadLabel
	BlankLabel
)

// CTCFaults are the names that those are reported under.
var CTCFaults = [...]string{"Lengths", "LabelLengths", "Labels", "Labels, which must not hold the blank"}

// CTC is the form of a problem.CTC.
type CTC struct {
	Signature
	Steps, Batch, Classes, Labels Axis
	Blank                         int
	HasGradient                   bool
}

// Compute returns the type of the arithmetic.
func (f *CTC) Compute() tensor.DType { return f.Operands[CTCLogits].DType.Compute() }

// States returns the most states that an alignment can pass: each label, and a blank on either side.
func (f *CTC) States() int { return 2*f.Labels.Size + 1 }

func (b *builder) ctcForm(p problem.CTC) *CTC {
	f := &CTC{Blank: p.Blank, HasGradient: p.Gradient != tensor.Layout{}}
	f.Steps.Size, f.Batch.Size, f.Classes.Size, f.Labels.Size = p.Logits.Dim(0), p.Logits.Dim(1), p.Logits.Dim(2), p.Labels.Dim(1)
	add := func(name string, l tensor.Layout, axes ...*Axis) {
		operand, shape := len(b.Operands), make([]int, len(axes))
		for i, axis := range axes {
			shape[i], axis.Strides[operand] = axis.Size, l.Stride(i)
		}
		if operand <= CTCGradient {
			b.iterate(l.Shape())
			b.output(name, l)
		} else {
			b.operand(name, l, problem.Memory)
		}
		switch t := l.DType(); {
		case !slices.Equal(l.Shape(), shape):
			b.fail(tensor.ErrShape, "%s is %v, and must have shape %v", name, l, shape)
		case operand >= CTCLabels && t != tensor.Int32 && t != tensor.Int64:
			b.fail(tensor.ErrDType, "%s is %v, not int32 or int64", name, t)
		case operand < CTCLabels && (!t.IsFloat() || t.Compute() != p.Logits.DType().Compute()):
			b.fail(tensor.ErrDType, "%s is %v, and must be a float of the compute type of Logits, %v", name, t, p.Logits.DType())
		}
	}
	b.usable("Logits", p.Logits)
	add("Loss", p.Loss, &f.Batch)
	if f.HasGradient {
		add("Gradient", p.Gradient, &f.Steps, &f.Batch, &f.Classes)
	} else {
		add("Gradient", tensor.Dense(p.Logits.DType(), 0), &Axis{})
	}
	add("Logits", p.Logits, &f.Steps, &f.Batch, &f.Classes)
	add("Normalizers", p.Normalizers, &f.Steps, &f.Batch)
	add("Labels", p.Labels, &f.Batch, &f.Labels)
	add("Lengths", p.Lengths, &f.Batch)
	add("LabelLengths", p.LabelLengths, &f.Batch)
	b.FirstInput = len(b.Operands)
	if p.Blank < 0 || p.Blank >= f.Classes.Size {
		b.fail(hipgo.ErrInvalid, "the blank, %d, is not one of the %d classes", p.Blank, f.Classes.Size)
	}
	const mostCells = 1 << 36
	if float64(f.Batch.Size)*float64(f.Steps.Size+1)*float64(f.States()) > mostCells || max(f.States(), f.Classes.Size) > maxReach {
		b.fail(tensor.ErrShape, "Logits is %v and Labels %v: the alignments have too many states", p.Logits, p.Labels)
	}
	return f
}
