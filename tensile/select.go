package tensile

import (
	"context"
	"log/slog"
	"strings"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/logic"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

// A Choice is the solution that selection picks, and why.
type Choice struct {
	_        growable
	Solution Solution
	Reason   Reason
	// Subject is what a [Store]'s keys call the problem. Problems with the same
	// subject share an entry.
	Subject string
	// Key and Value are those of the entry that decided, if one did.
	Key, Value string
}

// A Reason says what decided a [Choice].
type Reason string

// The reasons, in the order in which selection tries them.
const (
	ByNecessity  Reason = "the only solution"
	ByStore      Reason = "the store's entry"
	ByStoreNear  Reason = "the store's nearest entry"
	ByTable      Reason = "the embedded table's entry"
	ByTableNear  Reason = "the embedded table's nearest entry"
	ByPrediction Reason = "the cost model"
)

// Select returns the solution that is expected to be fastest: by the attached
// [Store], else by the table embedded for t, else by a cost model. It measures nothing.
func Select(t hipgo.Target, p problem.Problem, opts ...Option) (Solution, error) {
	f, solutions, err := candidates(t, relaxed(p, opts))
	if err != nil {
		return Solution{}, err
	}
	return choose(t, f, solutions, merge(opts).Store()).Solution, nil
}

// Explain returns what [Select] does, with the reason.
func Explain(t hipgo.Target, p problem.Problem, opts ...Option) (Choice, error) {
	f, solutions, err := candidates(t, relaxed(p, opts))
	if err != nil {
		return Choice{}, err
	}
	c := choose(t, f, solutions, merge(opts).Store())
	c.Subject = strings.TrimPrefix(logic.KeyOf(t, f).String(), logic.KeyFor(t, ""))
	return c, nil
}

// choose picks one of solutions, and logs why. It leaves the Subject empty.
func choose(t hipgo.Target, f nest.Form, solutions []Solution, store Store) Choice {
	if len(solutions) == 1 {
		return Choice{Solution: solutions[0], Reason: ByNecessity}
	}
	c := lookUp(t, f, solutions, store, logic.Embedded(t.Arch))
	if log := hipgo.Logger(); log.Enabled(context.Background(), slog.LevelDebug) {
		log.Debug("chose a solution", "key", logic.KeyOf(t, f), "solution", c.Solution, "by", c.Reason, "entry", c.Key)
	}
	return c
}

// lookUp asks store and then table, either of which may be nil.
func lookUp(t hipgo.Target, f nest.Form, solutions []Solution, store Store, table *logic.Table) Choice {
	predicted := Choice{Solution: solutions[0], Reason: ByPrediction}
	if store == nil && table == nil {
		return predicted
	}
	key := logic.KeyOf(t, f)
	if c, ok := exact(store, key, solutions); ok {
		return c.by(ByStore)
	}
	if l, isLogic := store.(*Logic); isLogic {
		if c, ok := nearest(&l.table, key, solutions); ok {
			return c.by(ByStoreNear)
		}
	}
	if table == nil {
		return predicted
	}
	if c, ok := exact(table, key, solutions); ok {
		return c.by(ByTable)
	}
	if c, ok := nearest(table, key, solutions); ok && backendFor(t).NearlyTies(t, f, solution.Open(solutions[0]), solution.Open(c.Solution)) {
		return c.by(ByTableNear)
	}
	return predicted
}

func (c Choice) by(r Reason) Choice {
	c.Reason = r
	return c
}

func nearest(table *logic.Table, key logic.Key, solutions []Solution) (c Choice, ok bool) {
	if c.Solution, c.Key, ok = table.Nearest(key, solutions); ok {
		c.Value, _ = table.Get(c.Key)
	}
	return c, ok
}

// exact returns the winner that store, which may be nil, has for key, if that still applies.
func exact(store Store, key logic.Key, solutions []Solution) (c Choice, ok bool) {
	if store == nil {
		return c, false
	}
	c.Key = key.String()
	if c.Value, ok = store.Get(c.Key); !ok {
		return c, false
	}
	if c.Solution, ok = logic.ParseRanking(c.Value).Winner(solutions); !ok {
		hipgo.Logger().Debug("ignored an entry that is stale or not understood", "key", c.Key, "value", c.Value)
	}
	return c, ok
}
