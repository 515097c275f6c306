package tensile

import (
	"cmp"
	"reflect"
	"unique"

	"github.com/shale-go/shale/tensile/problem"
)

// An Option changes how solutions are selected; the zero Option changes nothing.
//
// Its methods are for a library that plans on its caller's behalf, as blas and dnn do:
// it [Combine]s the options that it is given, and asks the result. Options are
// comparable, so that one can be part of the key of a cache of plans.
type Option struct {
	store   unique.Handle[Store] // an interface would take a call to compare
	observe *func(any)
	puts    uint32    // see [Combine]
	grants  liberties // with any more, an Option would not fit in registers
}

// liberties are those of a [problem.Contraction], a bit for each.
type liberties uint8

const (
	tf32 liberties = 1 << iota
	paired
)

// WithStore makes selection ask s first, and [Tune] put its results there.
func WithStore(s Store) Option {
	if s == nil {
		return Option{}
	}
	if !reflect.ValueOf(s).Comparable() {
		s = &struct{ Store }{s}
	}
	return Option{store: unique.Make(s)}
}

// Store returns the Store that o attaches, or nil.
func (o Option) Store() Store {
	if o.store == (unique.Handle[Store]{}) {
		return nil
	}
	return o.store.Value()
}

// WithTF32 sets TF32 in each [problem.Contraction] that is planned.
func WithTF32() Option { return Option{grants: tf32} }

// TF32 reports whether o includes [WithTF32].
func (o Option) TF32() bool { return o.grants&tf32 != 0 }

// WithPaired sets Paired in each [problem.Contraction] that is planned.
func WithPaired() Option { return Option{grants: paired} }

// relaxed returns p with the liberties that opts grant.
func relaxed(p problem.Problem, opts []Option) problem.Problem {
	grants := merge(opts).grants
	if c, ok := p.(problem.Contraction); ok && grants != 0 {
		c.TF32, c.Paired = c.TF32 || grants&tf32 != 0, c.Paired || grants&paired != 0
		return c
	}
	return p
}

// WithObserver calls observe with all that is planned, perhaps from several goroutines:
// each problem.Problem, and each description that a library above makes a choice for,
// such as a dnn.ConvDesc. That is how to learn what a whole model has to tune.
func WithObserver(observe func(planned any)) Option {
	if observe == nil {
		return Option{}
	}
	return Option{observe: &observe}
}

// Observer returns the function that o attaches by [WithObserver], or nil.
func (o Option) Observer() func(planned any) {
	if o.observe == nil {
		return nil
	}
	return *o.observe
}

// Combine returns opts as one, fit for the key of a cache of plans: with a Store,
// the value changes whenever a result is stored.
func Combine(opts ...Option) Option { return merge(opts).current() }

func (o Option) current() Option {
	if o.store != (unique.Handle[Store]{}) {
		o.puts = puts.Load()
	}
	return o
}

// merge returns opts as one. Of two that set the same thing, the later holds.
func merge(opts []Option) (all Option) {
	for _, o := range opts {
		all.store, all.observe = cmp.Or(o.store, all.store), cmp.Or(o.observe, all.observe)
		all.grants |= o.grants
	}
	return all
}
