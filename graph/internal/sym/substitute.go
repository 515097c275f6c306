package sym

import (
	"slices"
	"unique"
)

// IsSymbol reports whether d is a symbol and nothing more.
func (d Dim) IsSymbol() bool {
	_, ok := d.is(kindSymbol)
	return ok
}

// Mentions reports whether match holds for a symbol of d, or for any other of its parts.
func (d Dim) Mentions(match func(part Dim) bool) bool {
	seen := make(map[unique.Handle[node]]bool)
	var visit func(Dim) bool
	visit = func(d Dim) bool {
		if d.IsConst() || seen[d.terms] {
			return false
		}
		seen[d.terms] = true
		args := d.terms.Value().args
		return match(Dim{terms: d.terms}) || slices.ContainsFunc(args[:], visit)
	}
	return visit(d)
}

// Equalities rewrites Dims by what conditions have shown to be equal. The zero
// value knows nothing.
type Equalities struct {
	solved    map[unique.Handle[node]]Dim
	rewritten map[unique.Handle[node]]Dim // since the last was solved
}

// Len counts the equalities learned.
func (e *Equalities) Len() int { return len(e.solved) }

// Learn takes cond to hold. That may tell that a symbol is a formula of others,
// or that some other part is a constant.
func (e *Equalities) Learn(cond Dim) {
	equal, ok := e.Rewrite(cond).is(kindEqual)
	if !ok || !isModest(equal.args[0]) || !isModest(equal.args[1]) {
		return
	}
	difference := Sub(equal.args[0], equal.args[1])
	for _, t := range difference.split() {
		if value, ok := solve(difference, t); ok {
			if e.solved == nil {
				e.solved = make(map[unique.Handle[node]]Dim)
			}
			e.solved[t.monomial.terms], e.rewritten = value, nil
			return
		}
	}
}

// solve returns the value of t's monomial that makes zero 0.
func solve(zero Dim, t term) (Dim, bool) {
	unknown := t.monomial
	if len(unknown.atoms()) != 1 {
		return Zero, false
	}
	rest := Sub(Mul(Const(t.coefficient), unknown), zero)
	value, remainder := longDivide(rest, Const(t.coefficient))
	switch {
	case remainder != Zero, !value.IsConst() && !unknown.IsSymbol():
		return Zero, false
	case unknown.NonNegative() && !value.NonNegative(): // that would lose more than it gains
		return Zero, false
	}
	return value, !value.Mentions(func(part Dim) bool { return part == unknown })
}

// Rewrite returns a Dim that equals d wherever the conditions hold.
func (e *Equalities) Rewrite(d Dim) Dim {
	if d.IsConst() || len(e.solved) == 0 {
		return d
	}
	value, ok := e.rewritten[d.terms]
	if !ok {
		value = e.rebuild(Dim{terms: d.terms})
		if solved, ok := e.solved[value.terms]; ok {
			value = Add(e.Rewrite(solved), Const(value.offset))
		}
		if e.rewritten == nil {
			e.rewritten = make(map[unique.Handle[node]]Dim)
		}
		e.rewritten[d.terms] = value
	}
	return Add(value, Const(d.offset))
}

func (e *Equalities) rebuild(d Dim) Dim {
	n := d.terms.Value()
	if _, solved := e.solved[d.terms]; solved {
		return d
	}
	a, b, c := e.Rewrite(n.args[0]), e.Rewrite(n.args[1]), e.Rewrite(n.args[2])
	if [3]Dim{a, b, c} == n.args {
		return d
	}
	switch n.kind {
	case kindSum:
		return Add(Mul(Const(n.coefficient), a), b)
	case kindSelect:
		return Select(a, b, c)
	}
	return map[kind]func(a, b Dim) Dim{
		kindProduct: Mul, kindDiv: Div, kindMin: Min, kindMax: Max, kindBroadcast: Broadcast, kindLess: Less, kindEqual: Equal,
	}[n.kind](a, b)
}
