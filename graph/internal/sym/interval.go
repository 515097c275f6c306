package sym

import (
	"math"
	"math/bits"
)

// interval holds every value that a Dim can take. Its arithmetic saturates,
// and an end that has saturated stays so.
type interval struct{ lo, hi int64 }

var anything = interval{math.MinInt64, math.MaxInt64}

func exactly(n int64) interval { return interval{n, n} }

func (d Dim) bounds() interval {
	if d.IsConst() {
		return exactly(d.offset)
	}
	return d.terms.Value().bounds.add(exactly(d.offset))
}

func (x interval) finite() bool { return x.lo > math.MinInt64 && x.hi < math.MaxInt64 }

func (x interval) union(y interval) interval { return interval{min(x.lo, y.lo), max(x.hi, y.hi)} }

func (x interval) add(y interval) interval {
	sum := anything
	if x.lo > math.MinInt64 && y.lo > math.MinInt64 {
		sum.lo, _ = saturatingAdd(x.lo, y.lo)
	}
	if x.hi < math.MaxInt64 && y.hi < math.MaxInt64 {
		sum.hi, _ = saturatingAdd(x.hi, y.hi)
	}
	return sum
}

func (x interval) mul(y interval) interval {
	product := interval{math.MaxInt64, math.MinInt64}
	for _, a := range [2]int64{x.lo, x.hi} {
		for _, b := range [2]int64{y.lo, y.hi} {
			corner, _ := saturatingMul(a, b)
			product = product.union(exactly(corner))
		}
	}
	return product
}

// div bounds the floor of a quotient, whose divisor is not 0.
func (x interval) div(y interval) interval {
	switch {
	case y.lo < 0:
		return anything
	case y.lo == y.hi && x.finite():
		return interval{floorDiv(x.lo, y.lo), floorDiv(x.hi, y.lo)}
	}
	return x.union(exactly(0))
}

func saturatingAdd(a, b int64) (sum int64, exact bool) {
	sum = a + b
	switch {
	case b > 0 && sum < a:
		return math.MaxInt64, false
	case b < 0 && sum > a:
		return math.MinInt64, false
	}
	return sum, true
}

func saturatingMul(a, b int64) (product int64, exact bool) {
	hi, lo := bits.Mul64(magnitude(a), magnitude(b))
	switch {
	case hi == 0 && lo < math.MaxInt64:
		return a * b, true
	case (a < 0) != (b < 0):
		return math.MinInt64, hi == 0 && lo == 1<<63
	}
	return math.MaxInt64, hi == 0 && lo == math.MaxInt64
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}
