package tensile

import (
	"cmp"
	"reflect"

	"github.com/shale-go/shale/tensile/problem"
)

// An Option changes how solutions are selected; the zero Option changes nothing.
// Options are comparable, so that one can be part of the key of a cache of plans.
type Option struct {
	store   Store
	observe *func(problem.Problem)
	puts    uint64 // see [Combine]
}

// WithStore makes selection ask s first, and [Tune] put its results there.
func WithStore(s Store) Option {
	if s != nil && !reflect.ValueOf(s).Comparable() {
		s = &struct{ Store }{s}
	}
	return Option{store: s}
}

// WithObserver calls observe with each problem that is planned, perhaps from
// several goroutines. That is how to learn what a whole model has to tune.
func WithObserver(observe func(problem.Problem)) Option {
	if observe == nil {
		return Option{}
	}
	return Option{observe: &observe}
}

// Combine returns opts as one, fit for the key of a cache of plans: with a Store,
// the value changes whenever a result is stored.
func Combine(opts ...Option) Option {
	o := merge(opts)
	if o.store != nil {
		o.puts = puts.Load()
	}
	return o
}

// merge returns opts as one. Of two that set the same thing, the later holds.
func merge(opts []Option) (all Option) {
	for _, o := range opts {
		all.store, all.observe = cmp.Or(o.store, all.store), cmp.Or(o.observe, all.observe)
	}
	return all
}
