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
func Unique[T int64 | uint64 | float64](sorted bool) func(pace Pace, in, out []tensor.Tensor) error {
	return func(pace Pace, in, out []tensor.Tensor) error {
		order, groups := groupRows(pace, elements[T](in[0]), in[0].Dim(0), in[0].Dim(1))
		if !sorted {
			slices.SortFunc(groups, func(a, b group) int {
				pace(1)
				return order[a.start] - order[b.start]
			})
		}
		firsts, inverse, counts := elements[int64](out[0]), elements[int64](out[1]), elements[int64](out[2])
		for i, g := range groups {
			rows := order[g.start:g.end]
			pace(len(rows))
			firsts[i], counts[i] = int64(rows[0]), int64(len(rows))
			for _, row := range rows {
				inverse[row] = int64(i)
			}
		}
		elements[int64](out[3])[0] = int64(len(groups))
		return nil
	}
}

// A group is a stretch of equal rows.
type group struct{ start, end int }

// groupRows returns the numbers of the rows in ascending order, and the groups in that.
func groupRows[T cmp.Ordered](pace Pace, data []T, rows, width int) (order []int, groups []group) {
	compare := func(a, b int) int {
		pace(1 + width)
		return slices.CompareFunc(data[a*width:][:width], data[b*width:][:width], nanLast)
	}
	order, groups = make([]int, rows), make([]group, 0, rows)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(compare(a, b), a-b) })
	for start, end := 0, 1; end <= rows; end++ {
		if end == rows || compare(order[start], order[end]) != 0 {
			groups, start = append(groups, group{start, end}), end
		}
	}
	return order, groups
}

func nanLast[T cmp.Ordered](x, y T) int {
	if x < y || y < x {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(y, x) // equal, or one is NaN, which cmp puts first
}
