package sym

import (
	"math"
	"slices"
)

// Div returns a/b, rounded down. It takes b to be non-zero, so n/n is 1.
func Div(a, b Dim) Dim {
	if b == Zero {
		return atom(kindDiv, anything, a, b) // fails when evaluated
	}
	if a.IsConst() && b.IsConst() {
		return Const(floorDiv(a.offset, b.offset))
	}
	quotient, rest := longDivide(a, b)
	if rest == Zero {
		return quotient
	}
	// ⌊(⌊x/c⌋ + k)/b⌋ = ⌊(x + k·c)/(c·b)⌋, so that chains of strided windows agree.
	if inner, ok := (Dim{terms: rest.terms}).is(kindDiv); ok && isSmallDivisor(b) && isSmallDivisor(inner.args[1]) {
		x, c := inner.args[0], inner.args[1]
		return Add(quotient, Div(Add(x, Mul(Const(rest.offset), c)), Mul(c, b)))
	}
	return Add(quotient, atom(kindDiv, rest.bounds().div(b.bounds()), rest, b))
}

func isSmallDivisor(d Dim) bool { return d.IsConst() && d.Within(1, math.MaxInt32) }

// longDivide returns q and r with a = q·b + r, moving into q what plainly divides.
func longDivide(a, b Dim) (q, r Dim) {
	divisor := b.split()
	lead := slices.MaxFunc(divisor, func(x, y term) int { return len(x.monomial.atoms()) - len(y.monomial.atoms()) })
	var whole []term
	for _, t := range a.split() {
		if part, ok := t.divide(lead); ok {
			whole = append(whole, part)
		}
	}
	q = polynomial(whole)
	r = Sub(a, Mul(q, b))
	if len(divisor) > 1 && r != Zero {
		return Zero, a
	}
	return q, r
}

func floorDiv(a, b int64) int64 {
	q := a / b
	if a%b != 0 && (a < 0) != (b < 0) {
		q--
	}
	return q
}

// CeilDiv returns a/b, rounded up, for a positive b.
func CeilDiv(a, b Dim) Dim { return Add(Div(Sub(a, One), b), One) }

// TruncDiv returns a/b, rounded toward zero.
func TruncDiv(a, b Dim) Dim {
	if a.IsConst() && b.IsConst() && b != Zero {
		return Const(a.offset / b.offset)
	}
	sameSign := Equal(Less(a, Zero), Less(b, Zero))
	return Select(sameSign, Div(a, b), Neg(Div(Neg(a), b)))
}

// Mod returns the remainder of Div, which has the sign of b.
func Mod(a, b Dim) Dim { return Sub(a, Mul(b, Div(a, b))) }

// atMost reports whether a <= b whatever the symbols are.
func atMost(a, b Dim) bool {
	if a == b || a.bounds().hi <= b.bounds().lo {
		return true
	}
	if least, ok := a.is(kindMin); ok && (least.args[0] == b || least.args[1] == b) {
		return true
	}
	if most, ok := b.is(kindMax); ok && (most.args[0] == a || most.args[1] == a) {
		return true
	}
	return isModest(a) && isModest(b) && Sub(b, a).NonNegative()
}

// isModest tells d from the extreme integers that stand for "to the end",
// with which a subtraction would overflow.
func isModest(d Dim) bool { return math.MinInt64/2 < d.offset && d.offset < math.MaxInt64/2 }

// Min returns the smaller of a and b.
func Min(a, b Dim) Dim {
	switch {
	case atMost(a, b):
		return a
	case atMost(b, a):
		return b
	}
	x, y := a.bounds(), b.bounds()
	return commutative(kindMin, interval{min(x.lo, y.lo), min(x.hi, y.hi)}, a, b)
}

// Max returns the larger of a and b.
func Max(a, b Dim) Dim {
	switch {
	case atMost(a, b):
		return b
	case atMost(b, a):
		return a
	}
	x, y := a.bounds(), b.bounds()
	return commutative(kindMax, interval{max(x.lo, y.lo), max(x.hi, y.hi)}, a, b)
}

// Clamp returns x limited to lo from below, and then to hi from above.
func Clamp(x, lo, hi Dim) Dim { return Min(Max(x, lo), hi) }

func commutative(k kind, bounds interval, a, b Dim) Dim {
	if compare(a, b) > 0 {
		a, b = b, a
	}
	return atom(k, bounds, a, b)
}

// Less returns 1 if a < b, else 0.
func Less(a, b Dim) Dim {
	switch {
	case atMost(b, a):
		return Zero
	case a.bounds().hi < b.bounds().lo, isModest(a) && atMost(Add(a, One), b):
		return One
	}
	return atom(kindLess, interval{0, 1}, a, b)
}

// LessEqual returns 1 if a <= b, else 0.
func LessEqual(a, b Dim) Dim { return Not(Less(b, a)) }

// Equal returns 1 if a is b, else 0.
func Equal(a, b Dim) Dim {
	switch {
	case a == b:
		return One
	case Less(a, b) == One, Less(b, a) == One:
		return Zero
	case b == Zero && a.Within(0, 1):
		return Not(a)
	}
	return commutative(kindEqual, interval{0, 1}, a, b)
}

// Not returns 1 - c, for a c that is 0 or 1.
func Not(c Dim) Dim { return Sub(One, c) }

// And returns 1 if both are 1, for arguments that are 0 or 1.
func And(a, b Dim) Dim { return Min(a, b) }

// Or returns 1 if either is 1, for arguments that are 0 or 1.
func Or(a, b Dim) Dim { return Max(a, b) }

// Select returns a if cond is not 0, else b. Only the one chosen is evaluated.
func Select(cond, a, b Dim) Dim {
	switch {
	case cond == Zero:
		return b
	case cond.IsConst(), a == b:
		return a
	}
	return atom(kindSelect, a.bounds().union(b.bounds()), cond, a, b)
}

// Broadcast returns the length to which axes of lengths a and b broadcast,
// given that they do. It is associative, commutative and idempotent, so the
// lengths in a deep network stop growing after its first layer.
func Broadcast(a, b Dim) Dim {
	switch {
	case a == One:
		return b
	case b == One, a == b, a.IsConst():
		return a
	case b.IsConst():
		return b
	}
	members := append(a.members(), b.members()...)
	slices.SortFunc(members, compare)
	if members = slices.Compact(members); len(members) > maxTerms {
		members = []Dim{opaque(a), opaque(b)}
	}
	result := members[0]
	for _, m := range members[1:] {
		result = atom(kindBroadcast, m.bounds().union(result.bounds()), m, result)
	}
	return result
}

// members lists the lengths of which d is the Broadcast.
func (d Dim) members() []Dim {
	if n, ok := d.is(kindBroadcast); ok {
		return append(n.args[1].members(), n.args[0])
	}
	return []Dim{d}
}
