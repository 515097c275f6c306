package sym

import "slices"

// term is coefficient·monomial. The monomial of a constant term is One.
type term struct {
	coefficient int64
	monomial    Dim
}

// maxTerms bounds the work of one operation: a larger sum, product or Broadcast stays unexpanded.
// Otherwise repeated products would take exponential time, and a long sum quadratic time.
const maxTerms = 64

// Add returns a + b.
func Add(a, b Dim) Dim {
	switch {
	case a.IsConst():
		return Dim{a.offset + b.offset, b.terms}
	case b.IsConst():
		return Dim{a.offset + b.offset, a.terms}
	}
	terms := append(a.split(), b.split()...)
	sum := polynomial(terms)
	if len(terms) > maxTerms && len(sum.split()) > maxTerms {
		return Add(opaque(a), opaque(b))
	}
	return sum
}

// Sub returns a - b.
func Sub(a, b Dim) Dim { return Add(a, Neg(b)) }

// Neg returns -a.
func Neg(a Dim) Dim { return Mul(a, Const(-1)) }

// Mul returns a·b.
func Mul(a, b Dim) Dim {
	if a.IsConst() && b.IsConst() {
		return Const(a.offset * b.offset)
	}
	as, bs := a.split(), b.split()
	if !a.IsConst() && !b.IsConst() && len(as)*len(bs) > maxTerms {
		return monomial([]Dim{opaque(a), opaque(b)})
	}
	var terms []term
	for _, x := range as {
		for _, y := range bs {
			atoms := append(x.monomial.atoms(), y.monomial.atoms()...)
			if len(atoms) > maxTerms {
				return monomial([]Dim{opaque(a), opaque(b)})
			}
			terms = append(terms, term{x.coefficient * y.coefficient, monomial(atoms)})
		}
	}
	return polynomial(terms)
}

// Sum returns the sum of dims.
func Sum(dims ...Dim) Dim {
	switch len(dims) {
	case 0:
		return Zero
	case 1:
		return dims[0]
	}
	return Add(Sum(dims[:len(dims)/2]...), Sum(dims[len(dims)/2:]...))
}

// Product returns the product of dims, which is 1 if there are none.
func Product(dims ...Dim) Dim {
	total := One
	for _, d := range dims {
		total = Mul(total, d)
	}
	return total
}

// opaque returns an atom that equals d.
func opaque(d Dim) Dim { return atom(kindMin, d.bounds(), d, d) }

func atom(k kind, bounds interval, args ...Dim) Dim {
	if bounds.lo == bounds.hi && bounds.finite() {
		return Const(bounds.lo)
	}
	n := node{kind: k, bounds: bounds}
	copy(n.args[:], args)
	return intern(n)
}

// split lists d's terms.
func (d Dim) split() []term {
	var terms []term
	if d.offset != 0 {
		terms = append(terms, term{d.offset, One})
	}
	for d.offset = 0; !d.IsConst(); {
		sum, ok := d.is(kindSum)
		if !ok {
			return append(terms, term{1, d})
		}
		terms = append(terms, term{sum.coefficient, sum.args[0]})
		d = sum.args[1]
	}
	return terms
}

// polynomial returns the canonical sum of terms, which it reorders.
func polynomial(terms []term) Dim {
	slices.SortFunc(terms, func(a, b term) int { return compare(a.monomial, b.monomial) })
	var sum Dim
	var offset int64
	for i := 0; i < len(terms); {
		t := terms[i]
		for i++; i < len(terms) && terms[i].monomial == t.monomial; i++ {
			t.coefficient += terms[i].coefficient
		}
		switch {
		case t.coefficient == 0:
		case t.monomial == One:
			offset += t.coefficient
		case t.coefficient == 1 && sum == Zero:
			sum = t.monomial
		default:
			bounds := exactly(t.coefficient).mul(t.monomial.bounds()).add(sum.bounds())
			sum = intern(node{kind: kindSum, coefficient: t.coefficient, args: [3]Dim{t.monomial, sum}, bounds: bounds})
		}
	}
	sum.offset = offset
	return sum
}

// atoms lists the factors of a monomial.
func (d Dim) atoms() []Dim {
	var atoms []Dim
	for d != One {
		product, ok := d.is(kindProduct)
		if !ok {
			return append(atoms, d)
		}
		atoms = append(atoms, product.args[0])
		d = product.args[1]
	}
	return atoms
}

// monomial returns the canonical product of atoms, which it reorders.
func monomial(atoms []Dim) Dim {
	if len(atoms) == 0 {
		return One
	}
	slices.SortFunc(atoms, compare)
	product := atoms[0]
	for _, a := range atoms[1:] {
		product = intern(node{kind: kindProduct, args: [3]Dim{a, product}, bounds: a.bounds().mul(product.bounds())})
	}
	return product
}

// divide returns t / by, if that leaves no remainder.
func (t term) divide(by term) (term, bool) {
	if t.coefficient%by.coefficient != 0 {
		return term{}, false
	}
	atoms := t.monomial.atoms()
	for _, a := range by.monomial.atoms() {
		i := slices.Index(atoms, a)
		if i < 0 {
			return term{}, false
		}
		atoms = slices.Delete(atoms, i, i+1)
	}
	return term{t.coefficient / by.coefficient, monomial(atoms)}, true
}
