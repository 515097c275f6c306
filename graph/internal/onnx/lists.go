package onnx

import "slices"

// first returns a list's first element. Some writers leave out a value that is zero.
func first[T any](list []T) (value T) {
	if len(list) > 0 {
		value = list[0]
	}
	return value
}

func each[From, To any](list []From, f func(From) To) []To {
	mapped := make([]To, len(list))
	for i, x := range list {
		mapped[i] = f(x)
	}
	return mapped
}

func repeat[T any](x T, count int) []T { return slices.Repeat([]T{x}, count) }
