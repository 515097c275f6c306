package sym

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCanonicalForms(t *testing.T) {
	b, s, p := Size("b"), Size("s"), Size("p")
	c := Const[int]
	halve := func(d Dim) Dim { return Add(Div(Sub(d, One), c(2)), One) }
	for _, test := range []struct {
		name      string
		got, want Dim
	}{
		{"distribution", Mul(b, Add(s, p)), Add(Mul(p, b), Mul(b, s))},
		{"cancellation", Sub(Add(s, p), p), s},
		{"reshape's -1", Div(Product(b, s, c(384)), Product(s, c(12), b)), c(32)},
		{"division by a sum", Div(Product(b, Add(s, One), c(6)), Add(s, One)), Mul(b, c(6))},
		{"two roads to a quarter", halve(halve(s)), Add(Div(Sub(s, One), c(4)), One)},
		{"slice to the end", Min(Const(int64(math.MaxInt64)), s), s},
		{"slice from the start", Max(Const(int64(math.MinInt64)), s), s},
		{"a part of a sum", Min(p, Add(s, p)), p},
		{"a size is not -1", Equal(s, c(-1)), Zero},
		{"a product is not -1", Equal(Product(b, s, p), c(-1)), Zero},
		{"truncation of sizes", TruncDiv(s, c(2)), Div(s, c(2))},
		{"remainder", Mod(Mul(s, c(8)), c(4)), Zero},
		{"broadcast absorbs", Broadcast(Broadcast(b, s), Broadcast(p, b)), Broadcast(s, Broadcast(b, p))},
		{"broadcast with a constant", Broadcast(s, c(3)), c(3)},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %v, want %v", test.name, test.got, test.want)
		}
	}
}

// Simplification must never change a value.
func TestRandomExpressions(t *testing.T) {
	type pair struct {
		dim   Dim
		value int64
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var env Env
		var pool []pair
		for _, name := range []string{"a", "b"} {
			size, integer, constant := rng.Int64N(9), rng.Int64N(19)-9, rng.Int64N(13)-4
			env.Set(Size(name), size)
			env.Set(Integer(name), integer)
			pool = append(pool, pair{Size(name), size}, pair{Integer(name), integer}, pair{Const(constant), constant})
		}
		for range 10 {
			x, y := pool[rng.IntN(len(pool))], pool[rng.IntN(len(pool))]
			a, b := x.value, y.value
			choices := []pair{
				{Add(x.dim, y.dim), a + b}, {Sub(x.dim, y.dim), a - b}, {Mul(x.dim, y.dim), a * b},
				{Min(x.dim, y.dim), min(a, b)}, {Max(x.dim, y.dim), max(a, b)},
				{Less(x.dim, y.dim), truth(a < b)}, {Equal(x.dim, y.dim), truth(a == b)},
				{Select(Less(x.dim, Zero), Neg(x.dim), x.dim), max(a, -a)},
			}
			if b != 0 {
				floor := int64(math.Floor(float64(a) / float64(b)))
				choices = append(choices, pair{Div(x.dim, y.dim), floor}, pair{TruncDiv(x.dim, y.dim), a / b}, pair{Mod(x.dim, y.dim), a - b*floor})
			}
			next := choices[rng.IntN(len(choices))]
			if got := env.Eval(next.dim); got != next.value || env.Err() != nil {
				t.Fatalf("%v, from %v = %d and %v = %d: got %d, %v; want %d", next.dim, x.dim, a, y.dim, b, got, env.Err(), next.value)
			}
			if bounds := next.dim.bounds(); next.value < bounds.lo || next.value > bounds.hi {
				t.Fatalf("%v = %d is outside %v", next.dim, next.value, bounds)
			}
			if max(next.value, -next.value) < 1000 {
				pool = append(pool, next)
			}
		}
	}
}

func TestEvaluationFails(t *testing.T) {
	n, z := Size("n"), Size("z")
	for _, d := range []Dim{Product(n, n), Div(n, z), Div(n, Zero), Size("unset")} {
		var env Env
		env.Set(n, MaxSize)
		env.Set(z, 0)
		if got := env.Eval(d); env.Err() == nil {
			t.Errorf("%v = %d, want an error", d, got)
		}
	}
}

func TestRepeatedSquaringStaysSmall(t *testing.T) {
	a, b := Size("a"), Size("b")
	d := Sub(a, b)
	for range 200 {
		d = Mul(d, d)
	}
	var env Env
	env.Set(a, 1)
	env.Set(b, 0)
	if got := env.Eval(d); got != 1 || env.Err() != nil {
		t.Errorf("got %d, %v; want 1", got, env.Err())
	}
}

func TestLongListsStaySmall(t *testing.T) {
	var env Env
	var all []Dim
	running, widest := Zero, One
	for i := range 300 {
		d := Size(fmt.Sprint("n", i))
		env.Set(d, int64(1+6*min(i%100, 1)))
		all, running, widest = append(all, d), Add(running, d), Broadcast(widest, d)
		if terms, members := len(running.split()), len(widest.members()); max(terms, members) > maxTerms {
			t.Fatalf("%d sizes gave %d terms and %d members", i+1, terms, members)
		}
	}
	var wrapped Dim
	for _, d := range all[:maxTerms] {
		wrapped = Add(wrapped, Max(running, d))
	}
	if text := wrapped.String(); len(text) > 1<<15 {
		t.Errorf("they print as %d bytes", len(text))
	}
	if got := env.Ints([]Dim{running, Sum(all...), widest}); !slices.Equal(got, []int{2082, 2082, 7}) || env.Err() != nil {
		t.Errorf("got %v, %v", got, env.Err())
	}
}

func TestString(t *testing.T) {
	d := Sub(Add(Product(Size("b"), Size("s"), Const(2)), Div(Size("p"), Const(3))), One)
	if got, want := d.String(), "2*b*s+div(p,3)-1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
