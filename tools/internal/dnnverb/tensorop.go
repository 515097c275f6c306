package dnnverb

import (
	"cmp"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
)

var tensorOpVerb = verb{
	name:     "tensorop",
	short:    "Set, scale, add, multiply, min or max",
	example:  "shale dnn tensorop -n 64 -c 64 -H 32 -W 32 -o 2 -A 0.5 -B 2 -G 1 -t 1",
	suffixes: floatSuffixes,
	define:   defineTensorOp,
}

var tensorOps = map[string]dnn.ElementwiseOp{
	"0": dnn.SetTensor, "1": dnn.CopyTensor, "2": dnn.AddTensors, "3": dnn.MulTensors, "4": dnn.MinTensors, "5": dnn.MaxTensors,
}

func defineTensorOp(f flags) func(*session) error {
	way, input := f.directions("1"), f.input(64, 3, 32, 32)
	op := choice(f, "tensor_op", "o", "0", tensorOps, "set, scale, add, multiply, min or max")
	value := f.Float64P("tensor_val", "v", 1, "what to set, or to scale by")
	var given dnn.ElementwiseFactors
	f.Float64VarP(&given.A, "alpha1", "A", 1, "the factor of A")
	f.Float64VarP(&given.B, "alpha2", "B", 1, "the factor of B")
	f.Float64VarP(&given.C, "beta", "G", 0, "the factor of C")

	return func(s *session) error {
		l, err := input(s.data)
		d, factors := dnn.ElementwiseDesc{Op: *op, A: l, B: l, C: l}, given
		switch *op {
		case dnn.SetTensor:
			d.A, d.B = tensor.Layout{}, tensor.Layout{}
		case dnn.CopyTensor:
			d.B, factors.A = tensor.Layout{}, factors.A**value
		}
		plan, planErr := dnn.NewElementwise(s.dev, d, s.h.Option())
		a := dnn.ElementwiseArgs{A: s.input(d.A), B: s.input(d.B), C: s.input(l), Value: *value}
		if factors != (dnn.ElementwiseFactors{A: 1, B: 1}) {
			a.Factors = &factors
		}
		if way.backward {
			a.DA, a.DB, a.DC = s.zeros(d.A), s.zeros(d.B), s.input(l)
		}
		addBoth(s, *way, plan, a, step{inputs: tensors(a.A, a.B), outputs: tensors(a.C)}, step{inputs: tensors(a.DC), outputs: tensors(a.DA, a.DB)})
		return cmp.Or(err, planErr)
	}
}
