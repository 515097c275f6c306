package sym

import (
	"errors"
	"fmt"
	"unique"
)

// Env gives symbols their values, and evaluates Dims. It remembers what it
// has evaluated, so binding a program costs one step for each distinct node.
// The zero Env is ready for use.
type Env struct {
	// Symbol, unless nil, gives the values of the symbols that were not Set.
	Symbol func(symbol Dim) (value int64, ok bool)

	known map[unique.Handle[node]]int64
	err   error
}

var (
	errOverflow     = errors.New("a size overflows 64 bits")
	errDivideByZero = errors.New("a size is divided by zero")
)

// Set gives a symbol its value.
func (e *Env) Set(symbol Dim, value int64) {
	if e.known == nil {
		e.known = make(map[unique.Handle[node]]int64)
	}
	e.known[symbol.terms] = value
}

// Err returns the first failure of any evaluation. Results after it mean nothing.
func (e *Env) Err() error { return e.err }

// Eval returns the value of d.
func (e *Env) Eval(d Dim) int64 {
	if d.IsConst() {
		return d.offset
	}
	value, ok := e.known[d.terms]
	if !ok {
		value = e.compute(Dim{terms: d.terms})
		e.Set(d, value)
	}
	return e.checked(saturatingAdd(value, d.offset))
}

// Ints returns the values of dims.
func (e *Env) Ints(dims []Dim) []int {
	values := make([]int, len(dims))
	for i, d := range dims {
		values[i] = int(e.Eval(d))
	}
	return values
}

func (e *Env) compute(d Dim) int64 {
	n := d.terms.Value()
	if n.kind == kindSymbol {
		if e.Symbol != nil {
			if value, ok := e.Symbol(d); ok {
				return value
			}
		}
		return e.fail(fmt.Errorf("%s has no value", n.name))
	}
	a := e.Eval(n.args[0])
	if n.kind == kindSelect && a == 0 {
		return e.Eval(n.args[2])
	}
	b := e.Eval(n.args[1])
	switch n.kind {
	case kindSum:
		return e.checked(saturatingAdd(e.checked(saturatingMul(n.coefficient, a)), b))
	case kindProduct:
		return e.checked(saturatingMul(a, b))
	case kindDiv:
		if b == 0 {
			return e.fail(errDivideByZero)
		}
		return floorDiv(a, b)
	case kindMin:
		return min(a, b)
	case kindMax:
		return max(a, b)
	case kindLess:
		return truth(a < b)
	case kindEqual:
		return truth(a == b)
	case kindBroadcast:
		if a != 1 {
			return a
		}
	}
	return b
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (e *Env) checked(value int64, exact bool) int64 {
	if !exact {
		return e.fail(errOverflow)
	}
	return value
}

func (e *Env) fail(err error) int64 {
	if e.err == nil {
		e.err = err
	}
	return 0
}
