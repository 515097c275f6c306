package tensile

import (
	"context"
	"log/slog"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/logic"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// A Choice is the solution that selection picks, and why.
type Choice struct {
	Solution Solution
	Reason   Reason
	// Key names the problem and the target in a [Store].
	Key string
	// Entry is the key of the entry that decided, if one did.
	Entry string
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
	f, solutions, err := candidates(t, p)
	if err != nil {
		return Solution{}, err
	}
	return choose(t, f, solutions, merge(opts).store).Solution, nil
}

// Explain returns what [Select] does, with the reason.
func Explain(t hipgo.Target, p problem.Problem, opts ...Option) (Choice, error) {
	f, solutions, err := candidates(t, p)
	if err != nil {
		return Choice{}, err
	}
	c := choose(t, f, solutions, merge(opts).store)
	c.Key = logic.KeyOf(t, f).String()
	return c, nil
}

// choose picks one of solutions, and logs why. It may leave the Key empty.
func choose(t hipgo.Target, f nest.Form, solutions []Solution, store Store) Choice {
	if len(solutions) == 1 {
		return Choice{Solution: solutions[0], Reason: ByNecessity}
	}
	c := lookUp(t, f, solutions, store)
	if log := hipgo.Logger(); log.Enabled(context.Background(), slog.LevelDebug) {
		log.Debug("chose a solution", "key", logic.KeyOf(t, f), "solution", c.Solution, "by", c.Reason, "entry", c.Entry)
	}
	return c
}

func lookUp(t hipgo.Target, f nest.Form, solutions []Solution, store Store) Choice {
	predicted, table := Choice{Solution: solutions[0], Reason: ByPrediction}, logic.Embedded(t.Arch)
	if store == nil && table == nil {
		return predicted
	}
	key := logic.KeyOf(t, f)
	text := key.String()
	if s, ok := storedWinner(store, text, solutions); ok {
		return Choice{Solution: s, Reason: ByStore, Entry: text}
	}
	if l, isLogic := store.(*Logic); isLogic {
		if s, entry, ok := l.table.Nearest(key, solutions); ok {
			return Choice{Solution: s, Reason: ByStoreNear, Entry: entry}
		}
	}
	if table == nil {
		return predicted
	}
	if s, ok := storedWinner(table, text, solutions); ok {
		return Choice{Solution: s, Reason: ByTable, Entry: text}
	}
	if s, entry, ok := table.Nearest(key, solutions); ok {
		return Choice{Solution: s, Reason: ByTableNear, Entry: entry}
	}
	return predicted
}

// storedWinner returns the solution that store, which may be nil, has for key, if that still applies.
func storedWinner(store Store, key string, solutions []Solution) (Solution, bool) {
	if store == nil {
		return Solution{}, false
	}
	value, ok := store.Get(key)
	if !ok {
		return Solution{}, false
	}
	s, ok := logic.ParseRanking(value).Winner(solutions)
	if !ok {
		hipgo.Logger().Debug("ignored an entry that is stale or not understood", "key", key, "value", value)
	}
	return s, ok
}
