package sym

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var functionNames = map[kind]string{
	kindDiv: "div", kindMin: "min", kindMax: "max", kindBroadcast: "broadcast",
	kindLess: "less", kindEqual: "equal", kindSelect: "select",
}

// These cut off large expressions, whose shared parts would otherwise print exponentially many times.
const maxPrintDepth, maxPrinted = 4, 32

// A printer counts the functions that it has printed.
type printer struct{ functions int }

// String prints d for people, as in "2*batch*length+1".
func (d Dim) String() string { return new(printer).dim(d, maxPrintDepth) }

func (p *printer) dim(d Dim, depth int) string {
	if d.IsConst() {
		return strconv.FormatInt(d.offset, 10)
	}
	var terms []string
	for _, t := range (Dim{terms: d.terms}).split() {
		terms = append(terms, p.term(t, depth))
	}
	slices.Sort(terms)
	if d.offset != 0 {
		terms = append(terms, strconv.FormatInt(d.offset, 10))
	}
	text := terms[0]
	for _, t := range terms[1:] {
		if !strings.HasPrefix(t, "-") {
			text += "+"
		}
		text += t
	}
	return text
}

func (p *printer) term(t term, depth int) string {
	var factors []string
	for _, a := range t.monomial.atoms() {
		factors = append(factors, p.atom(a.terms.Value(), depth))
	}
	slices.Sort(factors)
	text := strings.Join(factors, "*")
	switch t.coefficient {
	case 1:
		return text
	case -1:
		return "-" + text
	}
	return fmt.Sprintf("%d*%s", t.coefficient, text)
}

func (p *printer) atom(n node, depth int) string {
	switch {
	case n.kind == kindSymbol:
		return n.name
	case depth == 0 || p.functions == maxPrinted:
		return "…"
	}
	p.functions++
	text := functionNames[n.kind] + "(" + p.dim(n.args[0], depth-1) + "," + p.dim(n.args[1], depth-1)
	if n.kind == kindSelect {
		text += "," + p.dim(n.args[2], depth-1)
	}
	return text + ")"
}
