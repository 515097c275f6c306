package numbers

import (
	"errors"
	"fmt"
	"math"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// ErrInexact means that a conversion changes a value.
var ErrInexact = errors.New("cannot hold exactly")

// Convert returns a dense tensor in host memory as another type. If that changes
// a value, it returns the result all the same, with ErrInexact.
func Convert(t tensor.Tensor, dtype tensor.DType) (tensor.Tensor, error) {
	if t.DType() == dtype {
		return t, nil
	}
	converted, back := tensor.New(dtype, t.Shape()...), tensor.New(t.DType(), t.Shape()...)
	if err := errors.Join(tensile.Copy(nil, converted, t), tensile.Copy(nil, back, converted)); err != nil {
		return tensor.Tensor{}, err
	}
	var lists [3]List
	for i, each := range []tensor.Tensor{t, converted, back} {
		var err error
		if lists[i], err = Of(each); err != nil {
			return tensor.Tensor{}, err
		}
	}
	before, after, again := lists[0], lists[1], lists[2]
	for i, x := range before.Values {
		same := x == after.Values[i] || math.IsNaN(x) && math.IsNaN(after.Values[i])
		// Values has rounded the largest integers, so those must come back as they were.
		if !same || math.Abs(x) >= 1<<53 && before.Text(i) != again.Text(i) {
			return converted, fmt.Errorf("it is %v, with %s at %v, which %v %w", t.DType(), before.Text(i), Index(i, t.Shape()), dtype, ErrInexact)
		}
	}
	return converted, nil
}

// Filled returns a tensor whose every element is x.
func Filled(dtype tensor.DType, shape []int, x float64) (tensor.Tensor, error) {
	t := tensor.New(dtype, shape...)
	return t, tensile.Copy(nil, t, tensor.Scalar(x).Broadcast(shape...))
}
