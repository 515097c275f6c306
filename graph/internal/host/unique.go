package host

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/tensile/tensor"
)

// Unique finds the distinct rows of a matrix of T: in ascending order, or else
// in the order in which they first occur. All NaNs are alike, and come last.
//
// Results: where each first occurs, which of them each row is, how often each
// occurs, and their count.
func Unique[T int64 | uint64 | float64](sorted bool) func(in, out []tensor.Tensor) error {
	return func(in, out []tensor.Tensor) error {
		groups := groupRows(elements[T](in[0]), in[0].Dim(0), in[0].Dim(1))
		if !sorted {
			slices.SortFunc(groups, func(a, b []int) int { return a[0] - b[0] })
		}
		firsts, inverse, counts := elements[int64](out[0]), elements[int64](out[1]), elements[int64](out[2])
		for i, group := range groups {
			firsts[i], counts[i] = int64(group[0]), int64(len(group))
			for _, row := range group {
				inverse[row] = int64(i)
			}
		}
		elements[int64](out[3])[0] = int64(len(groups))
		return nil
	}
}

// groupRows returns the numbers of the equal rows, for each distinct row in order.
func groupRows[T cmp.Ordered](data []T, rows, width int) (groups [][]int) {
	compare := func(a, b int) int {
		return slices.CompareFunc(data[a*width:][:width], data[b*width:][:width], nanLast)
	}
	order := make([]int, rows)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(compare(a, b), a-b) })
	for start, end := 0, 1; end <= rows; end++ {
		if end == rows || compare(order[start], order[end]) != 0 {
			groups, start = append(groups, order[start:end]), end
		}
	}
	return groups
}

func nanLast[T cmp.Ordered](x, y T) int {
	if x < y || y < x {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(y, x) // equal, or one is NaN, which cmp puts first
}
