// Package host computes in plain Go the few operators that have no kernel.
//
// Its functions suit [ir.Host]. They take the dense tensors that their comments
// list, whose types and shapes the importer has made sure of.
package host

import "github.com/shale-go/shale/tensile/tensor"

// Pace is that of [ir.Host].
type Pace = func(work int)

func elements[T tensor.Element](t tensor.Tensor) []T {
	data, _ := tensor.Data[T](t) // it is dense, of that type, and on the host
	return data
}

// NonZero lists the places of the true elements of a bool tensor.
//
// Results: the places, and their count.
func NonZero(pace Pace, in, out []tensor.Tensor) error {
	places := elements[int64](out[0])[:0]
	for i, set := range elements[bool](in[0]) {
		if pace(1); set {
			places = append(places, int64(i))
		}
	}
	elements[int64](out[1])[0] = int64(len(places))
	return nil
}
