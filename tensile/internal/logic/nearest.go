package logic

import (
	"math"

	"github.com/shale-go/shale/tensile/internal/solution"
)

const (
	// reach is the greatest distance at which an entry says anything about a problem.
	reach = 3
	// margin is how much faster than the model's choice a solution must have been, nearby.
	margin = 1.05
)

// Nearest chooses among candidates, the model's choice first, by the closest entry
// of k's class, and returns that entry's key. Since it only ever picks a candidate,
// no run of new sizes can make it ask for more kernels than the back end lists.
func (t *Table) Nearest(k Key, candidates []solution.Solution) (s solution.Solution, key string, ok bool) {
	var nearest *entry
	at, least := k.Sizes.point(), float64(reach)
	for _, e := range t.class(k.Class) {
		if d := at.distance(&e.point); d < least {
			nearest, least = e, d
		}
	}
	if nearest == nil {
		return s, "", false
	}
	r := nearest.ranking()
	model := r.find(candidates[0])
	if model == nil || model.Microseconds < margin*r[0].Microseconds {
		return s, "", false
	}
	split := func(s solution.Solution) float64 { return math.Log(float64(max(solution.Open(s).Split, 1))) }
	least = math.Inf(1)
	for _, c := range candidates {
		if d := math.Abs(split(c) - split(r[0].Solution)); family(c) == family(r[0].Solution) && d < least {
			s, least, ok = c, d, true
		}
	}
	return s, nearest.key, ok
}
