package sym

import "testing"

func TestEqualities(t *testing.T) {
	a, b, c := Size("a"), Size("b"), Size("c")
	heads := Div(Mul(Const(384), a), Mul(Const(32), b))
	for _, test := range []struct {
		holds    []Dim
		from, to Dim
	}{
		{[]Dim{Equal(Add(a, c), Add(b, c))}, Sub(Broadcast(a, b), a), Zero},
		{[]Dim{Equal(a, b), Equal(c, b), Equal(a, Const(5))}, Product(a, b, c), Const(125)},
		{[]Dim{Equal(a, Add(b, c))}, Sub(a, b), c},
		{[]Dim{Equal(Mul(Const(32), heads), Const(384))}, Add(heads, One), Const(13)},
		// None of these says what a symbol is.
		{[]Dim{Equal(a, Min(a, b))}, a, a},
		{[]Dim{Equal(Mul(a, b), Const(6))}, Add(a, b), Add(a, b)},
		{[]Dim{Equal(Mul(Const(2), a), Mul(Const(3), b))}, Add(a, b), Add(a, b)},
		{[]Dim{Or(Equal(a, b), Equal(a, One))}, Add(a, b), Add(a, b)},
	} {
		var known Equalities
		for _, cond := range test.holds {
			known.Learn(cond)
		}
		if got := known.Rewrite(test.from); got != test.to {
			t.Errorf("given %v, %v became %v, want %v", test.holds, test.from, got, test.to)
		}
	}
}
