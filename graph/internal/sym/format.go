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

// maxPrintDepth cuts off deep expressions, whose shared parts would
// otherwise print exponentially many times.
const maxPrintDepth = 4

// String prints d for people, as in "2*batch*length+1".
func (d Dim) String() string { return d.format(maxPrintDepth) }

func (d Dim) format(depth int) string {
	if d.IsConst() {
		return strconv.FormatInt(d.offset, 10)
	}
	var terms []string
	for _, t := range (Dim{terms: d.terms}).split() {
		terms = append(terms, t.format(depth))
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

func (t term) format(depth int) string {
	var factors []string
	for _, a := range t.monomial.atoms() {
		factors = append(factors, a.terms.Value().format(depth))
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

func (n node) format(depth int) string {
	switch {
	case n.kind == kindSymbol:
		return n.name
	case depth == 0:
		return "…"
	}
	text := functionNames[n.kind] + "(" + n.args[0].format(depth-1) + "," + n.args[1].format(depth-1)
	if n.kind == kindSelect {
		text += "," + n.args[2].format(depth-1)
	}
	return text + ")"
}
