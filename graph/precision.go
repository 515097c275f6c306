package graph

import (
	"fmt"
)

// A Precision says how a program may store and multiply a model's float32 values.
type Precision string

// The precisions. In all of them inputs, outputs and sums stay float32.
const (
	// Float32 is the default: every value has the type that the model gives it.
	Float32 Precision = "float32"
	// TF32 stores all as float32, and lets a GPU's matrix cores keep only 11 significant
	// bits of what products and convolutions multiply. It changes nothing on the CPU.
	TF32 Precision = "tf32"
	// Float16 and BFloat16 store weights in that type and, where the device gains by it, the
	// values between layers. Masks, statistics, and what follows from a constant
	// outside the type's range stay float32.
	Float16  Precision = "float16"
	BFloat16 Precision = "bfloat16"
)

// WithPrecision trades digits for speed and memory. [WithoutOptimization] overrides it.
func WithPrecision(p Precision) Option {
	return func(s *settings) {
		if s.Precision = p; p == Float32 {
			s.Precision = ""
		}
	}
}

func (p Precision) check(kind error) error {
	switch p {
	case "", Float32, TF32, Float16, BFloat16:
		return nil
	}
	return fmt.Errorf("%w: the precision %q is none of %s, %s, %s and %s", kind, p, Float32, TF32, Float16, BFloat16)
}
