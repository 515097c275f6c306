package dnn

import (
	"fmt"
	"slices"

	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// checkShape checks that the layout called name is usable, and has a shape.
func checkShape(name string, l tensor.Layout, shape []int) error {
	if l.Err() == nil && !slices.Equal(l.Shape(), shape) {
		return blame(name, ErrShape, "it is %v, and must have shape %v", l, shape)
	}
	return named(name, l.Err())
}

// checkFloats is checkShape for a layout that must hold floats. An optional one may be unset.
func checkFloats(name string, l tensor.Layout, optional bool, shape ...int) error {
	switch {
	case optional && !isSet(&l):
		return nil
	case l.Err() == nil && !l.DType().IsFloat():
		return blame(name, ErrDType, "it is %v, and must hold floats", l)
	}
	return checkShape(name, l, shape)
}

// checkIntegers is checkFloats for lengths and labels.
func checkIntegers(name string, l tensor.Layout, optional bool, shape ...int) error {
	switch t := l.DType(); {
	case optional && !isSet(&l):
		return nil
	case l.Err() == nil && t != tensor.Int32 && t != tensor.Int64:
		return blame(name, ErrDType, "it is %v, and must be int32 or int64", l)
	}
	return checkShape(name, l, shape)
}

// checkImage checks that the argument called name has two axes, and 1 to 3 spatial ones.
func checkImage(name string, l tensor.Layout) error {
	if err := l.Err(); err != nil {
		return named(name, err)
	}
	if l.Rank() < 3 || l.Rank() > 2+problem.MaxSpatial {
		return blame(name, tensor.ErrShape, "it is %v, and must have 3 to %d axes", l, 2+problem.MaxSpatial)
	}
	return nil
}

// checkOutput checks that Y has the shape that its description gives, and that
// the inputs of its epilogue broadcast to that.
func checkOutput(y tensor.Layout, shape []int, e problem.Epilogue) error {
	if err := checkShape("Y", y, shape); err != nil {
		return err
	}
	for i, in := range e.Inputs {
		if err := in.Layout.Broadcast(shape...).Err(); err != nil {
			return named(fmt.Sprint("Epilogue input ", i), err)
		}
	}
	return nil
}

// named says whose error err is, unless it is nil.
func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// blame returns an error of a kind about the argument called name.
func blame(name string, kind error, format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", name, kind, fmt.Sprintf(format, args...))
}
