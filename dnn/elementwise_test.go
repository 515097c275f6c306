package dnn

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

func TestElementwise(t *testing.T) {
	ops := []ElementwiseOp{MulTensors, AddTensors, MinTensors, MaxTensors, CopyTensor, SetTensor}
	factors := []*ElementwiseFactors{{A: 0.7, B: -1.3, C: 0.5}, nil, {A: 2, B: 0.3}}
	runCases(t, 1, inEachStyle(len(ops)*len(factors), func(i int, s style) primitiveCase {
		d := ElementwiseDesc{Op: ops[i%len(ops)], C: s.wide(2, 5, 9)}
		args := ElementwiseArgs{Factors: factors[i/len(ops)], Value: 2.5}
		f := *cmp.Or(args.Factors, &ElementwiseFactors{A: 1, B: 1})
		if d.Op != SetTensor {
			d.A = s.of(2, 5, 9)
		}
		if d.Op > SetTensor {
			d.B = s.wide(5, 1)
		}
		return newCase(fmt.Sprint(d.Op, f), NewElementwise, d, args, func(in grids) grids {
			return grids{"C": tabulate(d.C.Shape(), func(i []int) float64 {
				a, b := f.A*in["A"].or(i, 0), f.B*in["B"].or(i, 0)
				results := [...]float64{CopyTensor: a, SetTensor: 2.5, AddTensors: a + b, MulTensors: a * b, MinTensors: min(a, b), MaxTensors: max(a, b)}
				return results[d.Op] + f.C*in["C"].at(i)
			})}
		})
	}))
}

func applied[T tensor.Element](t *testing.T, op ElementwiseOp, args ElementwiseArgs, c ...T) []T {
	args.C = tensor.From(c)
	plan, err := NewElementwise(nil, ElementwiseDesc{Op: op, A: args.A.Layout, B: args.B.Layout, C: args.C.Layout})
	check(t, err)
	check(t, plan.Forward(nil, args))
	return c
}

func TestElementwiseIsExact(t *testing.T) {
	// These lie halfway between two bfloat16 values, and go to the even one.
	halves := applied(t, CopyTensor, ElementwiseArgs{A: tensor.From([]float32{257, 259})}, make([]tensor.BF16, 2)...)
	if halves[0].Float32() != 256 || halves[1].Float32() != 260 {
		t.Errorf("bfloat16: got %v", halves)
	}
	large := ElementwiseArgs{A: tensor.From([]int64{1<<60 + 1}), B: tensor.From([]int8{2})}
	if got := applied[int64](t, AddTensors, large, 0); got[0] != 1<<60+3 {
		t.Errorf("integers: got %v", got)
	}
	if got := applied(t, CopyTensor, ElementwiseArgs{A: tensor.From([]int32{3}), Factors: &ElementwiseFactors{A: 0.5}}, nan); got[0] != 1.5 {
		t.Errorf("a factor of 0 for C, which is NaN: got %v", got)
	}
}

func TestElementwiseRefuses(t *testing.T) {
	c := tensor.Dense(f32, 2, 3)
	_, err := NewElementwise(nil, ElementwiseDesc{Op: AddTensors, A: c, C: c})
	wantError(t, err, ErrInvalid, "the others have both")
	_, err = NewElementwise(nil, ElementwiseDesc{Op: AddTensors, A: c, B: tensor.Dense(f32, 2), C: c})
	wantError(t, err, tensor.ErrShape, "B: wrong shape: float32[2] does not broadcast to [2 3]")
}
