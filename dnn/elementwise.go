package dnn

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// An ElementwiseOp is what an [Elementwise] computes.
type ElementwiseOp uint8

const (
	// CopyTensor is A. It also casts, scales, broadcasts and changes the layout.
	CopyTensor ElementwiseOp = iota
	// SetTensor is [ElementwiseArgs.Value].
	SetTensor
	// AddTensors is A + B.
	AddTensors
	// MulTensors is A · B.
	MulTensors
	// MinTensors is the lesser of A and B, or NaN if either is.
	MinTensors
	// MaxTensors is the greater of A and B, or NaN if either is.
	MaxTensors
)

// ElementwiseDesc describes MIOpen's tensor operations. With the [ElementwiseFactors] f of a call,
//
//	C = Op(f.A · A, f.B · B) + f.C · C
//
// The result is converted as [expr.Cast] says: floats round to nearest even.
type ElementwiseDesc struct {
	_  growable
	Op ElementwiseOp
	// A and B are set if Op has them, and are broadcast to C's shape. All three may
	// differ in type and strides.
	A, B, C tensor.Layout
}

// ElementwiseFactors scale the tensors of an [Elementwise]. Where C is 0, the tensor C is not read.
type ElementwiseFactors struct{ A, B, C float64 }

// ElementwiseArgs is the memory and the scalars for one run of an [Elementwise].
type ElementwiseArgs struct {
	_                   growable
	A, B, C, DA, DB, DC tensor.Tensor
	// Factors may be nil, which means 1, 1 and 0, and keeps integers exact.
	Factors *ElementwiseFactors
	// Value is what SetTensor stores.
	Value float64
}

// The values that a call binds.
const (
	factorOfA = iota
	factorOfB
	factorOfC
	valueToSet
)

func (a *ElementwiseArgs) bind() bindings {
	b := bindings{tensors: tensorFields{{"A", &a.A}, {"B", &a.B}, {"C", &a.C}, {"DA", &a.DA}, {"DB", &a.DB}, {"DC", &a.DC}}}
	if f := a.Factors; f != nil {
		b.values[factorOfA], b.values[factorOfB], b.values[factorOfC] = f.A, f.B, f.C
	}
	b.values[valueToSet] = a.Value
	return b
}

// An Elementwise is a planned tensor operation.
type Elementwise struct{ plain, scaled, accumulating routines }

// NewElementwise plans a tensor operation. The kernels for calls with Factors are made when they are first needed.
func NewElementwise(dev *hipgo.Device, d ElementwiseDesc, opts ...tensile.Option) (*Elementwise, error) {
	p := &Elementwise{}
	p.scaled.define(dev, opts, "elementwise", &elementwise{ElementwiseDesc: d, scaled: true})
	p.accumulating.define(dev, opts, "elementwise", &elementwise{ElementwiseDesc: d, scaled: true, accumulates: true})
	return planned(p, p.plain.plan(dev, opts, "elementwise", &elementwise{ElementwiseDesc: d}))
}

func (p *Elementwise) with(f *ElementwiseFactors) *routines {
	switch {
	case f == nil:
		return &p.plain
	case f.C == 0:
		return &p.scaled
	}
	return &p.accumulating
}

// Forward computes C, which may be A or B itself.
func (p *Elementwise) Forward(h *tensile.Handle, args ElementwiseArgs) error {
	return p.with(args.Factors).forward.run(h, args.bind())
}

// Backward computes DA and DB from DC, summing over the axes that were broadcast.
// Products and extremes also read A and B; where those are equal, A is the extreme.
func (p *Elementwise) Backward(h *tensile.Handle, args ElementwiseArgs) error {
	return p.with(args.Factors).backward.run(h, args.bind())
}
