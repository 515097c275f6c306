package nest

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/tensile/problem"
)

// An Axis is a loop: its length, and each operand's stride along it, in elements.
type Axis struct {
	Size    int
	Strides [problem.MaxOperands]int
}

// Count returns how many iterations axes make together.
func Count(axes []Axis) int {
	n := 1
	for i := range axes {
		n *= axes[i].Size
	}
	return n
}

// Simplify orders axes so that operand lead is walked in the order of its
// memory, and merges those that every operand walks as one. At least one remains.
func Simplify(axes []Axis, lead int) []Axis {
	if Count(axes) == 0 {
		return []Axis{{Size: 0}}
	}
	axes = slices.DeleteFunc(slices.Clone(axes), func(a Axis) bool { return a.Size == 1 })
	slices.SortStableFunc(axes, func(a, b Axis) int {
		return cmp.Compare(max(b.Strides[lead], -b.Strides[lead]), max(a.Strides[lead], -a.Strides[lead]))
	})
	merged := axes[:0]
	for _, a := range axes {
		if n := len(merged); n == 0 || !merge(&merged[n-1], a) {
			merged = append(merged, a)
		}
	}
	if len(merged) == 0 {
		return []Axis{{Size: 1}}
	}
	return merged
}

// merge makes outer cover inner too, if one stride can walk both.
func merge(outer *Axis, inner Axis) bool {
	if inner.Size == 1 {
		return true
	}
	for i, stride := range inner.Strides {
		if outer.Size != 1 && outer.Strides[i] != stride*inner.Size {
			return false
		}
	}
	outer.Size, outer.Strides = outer.Size*inner.Size, inner.Strides
	return true
}

// GCD returns the longest step that divides two strides.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
