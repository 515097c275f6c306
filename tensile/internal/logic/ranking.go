package logic

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shale-go/shale/tensile/internal/solution"
)

// A Ranking is what was measured for one key, the fastest first. It keeps the
// losers too, which tells a solution that was beaten from one that is new:
//
//	matrix m=64 n=64 split=3 @4.1us; matrix m=32 n=32 @4.6us
type Ranking []Result

// A Result is how long a solution took. That is infinite if it failed.
type Result struct {
	Solution     solution.Solution
	Microseconds float64
}

// Rank orders results, and keeps the best split of each family.
func Rank(results []Result) Ranking {
	var r Ranking
	byTime := func(a, b Result) int { return cmp.Compare(a.Microseconds, b.Microseconds) }
	for _, result := range slices.SortedStableFunc(slices.Values(results), byTime) {
		if r.find(result.Solution) == nil {
			r = append(r, result)
		}
	}
	return r
}

func (r Ranking) String() string {
	parts := make([]string, len(r))
	for i, result := range r {
		parts[i] = fmt.Sprintf("%v @%sus", result.Solution, strconv.FormatFloat(result.Microseconds, 'f', -1, 64))
	}
	return strings.Join(parts, "; ")
}

// ParseRanking reads what String wrote. It returns nil for anything else.
func ParseRanking(text string) Ranking {
	var r Ranking
	for part := range strings.SplitSeq(text, "; ") {
		name, time, _ := strings.Cut(part, " @")
		s, err := solution.Parse(name)
		number, hasUnit := strings.CutSuffix(time, "us")
		microseconds, _ := strconv.ParseFloat(number, 64)
		if err != nil || !hasUnit || !(microseconds > 0) {
			return nil
		}
		r = append(r, Result{s, microseconds})
	}
	return r
}

// Winner returns the fastest solution, if r still applies to a problem with these
// candidates, the model's choice first. It does not once the winner is gone, or the
// model prefers a solution that never raced.
func (r Ranking) Winner(candidates []solution.Solution) (solution.Solution, bool) {
	if r.find(candidates[0]) == nil || math.IsInf(r[0].Microseconds, 1) {
		return solution.Solution{}, false
	}
	return r[0].Solution, slices.Contains(candidates, r[0].Solution)
}

// find returns the result of s's family, or nil.
func (r Ranking) find(s solution.Solution) *Result {
	for i := range r {
		if family(r[i].Solution) == family(s) {
			return &r[i]
		}
	}
	return nil
}

// family leaves out the split, which follows a problem's size and is no part of a kernel's code.
func family(s solution.Solution) solution.Params {
	p := solution.Open(s)
	p.Split = 0
	return p
}
