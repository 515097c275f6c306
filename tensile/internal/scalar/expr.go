// Package scalar holds the trees behind package expr, and the one definition of
// each scalar function: in Go, from vector operations, and as GPU text.
package scalar

import (
	"fmt"
	"strings"
	"unique"

	"github.com/shale-go/shale/tensile/tensor"
)

// An Expr is an immutable scalar expression. Equal expressions are ==, so one
// can key a cache, and a repeated subexpression is computed once.
type Expr struct{ node unique.Handle[Node] }

// A Node is the root of an expression.
type Node struct {
	Op      Op
	Type    tensor.DType // always a compute type
	To      tensor.DType // Cast: the type that the value is rounded to
	Index   int          // Arg and Result: which one
	Value   Value        // Const
	Args    [3]Expr
	Invalid string // why the expression is ill-formed
}

// Make returns the expression whose root is n.
func Make(n Node) Expr { return Expr{unique.Make(n)} }

// Root returns the root of e.
func Root(e Expr) Node {
	if e == (Expr{}) {
		return Node{Invalid: "the expression is not set"}
	}
	return e.node.Value()
}

// Operands returns the expressions that n is computed from.
func (n *Node) Operands() []Expr { return n.Args[:n.Op.Def().Arity] }

// Type returns the type of the expression's value, which is a compute type.
func (e Expr) Type() tensor.DType { return Root(e).Type }

// Err returns why the expression is ill-formed, or nil.
func (e Expr) Err() error {
	if why := Root(e).Invalid; why != "" {
		return fmt.Errorf("%w: %s", tensor.ErrDType, why)
	}
	return nil
}

// String returns the expression as text. A subexpression that is used twice is
// named, so the text grows with the graph and not with the tree.
func (e Expr) String() string {
	if why := Root(e).Invalid; why != "" {
		return "<" + why + ">"
	}
	order := Order(e)
	uses := map[Expr]int{}
	for _, x := range order {
		n := Root(x)
		for _, arg := range n.Operands() {
			uses[arg]++
		}
	}
	var lines []string
	text := map[Expr]string{}
	for _, x := range order {
		n := Root(x)
		text[x] = n.format(text)
		if uses[x] > 1 && len(n.Operands()) > 0 {
			name := fmt.Sprintf("t%d", len(lines))
			lines = append(lines, name+"="+text[x])
			text[x] = name
		}
	}
	return strings.Join(append(lines, text[e]), "; ")
}

func (n *Node) format(text map[Expr]string) string {
	name := n.Op.Def().Name
	switch n.Op {
	case OpConst:
		return fmt.Sprint(n.Value.Any(n.Type))
	case OpArg, OpResult:
		return fmt.Sprintf("%s%d", name, n.Index)
	case OpCast:
		name = n.To.String()
	}
	var args []string
	for _, arg := range n.Operands() {
		args = append(args, text[arg])
	}
	return name + "(" + strings.Join(args, ",") + ")"
}

// Order lists the distinct subexpressions of roots, each after its operands.
func Order(roots ...Expr) []Expr {
	var order []Expr
	seen := map[Expr]bool{}
	var visit func(Expr)
	visit = func(e Expr) {
		if seen[e] {
			return
		}
		seen[e] = true
		n := Root(e)
		for _, arg := range n.Operands() {
			visit(arg)
		}
		order = append(order, e)
	}
	for _, e := range roots {
		visit(e)
	}
	return order
}

// Rewrite rebuilds e from its leaves up. Where replace returns a set
// expression for a subexpression of e, that stands in for it.
func Rewrite(e Expr, replace func(Expr) Expr) Expr {
	done := map[Expr]Expr{}
	var visit func(Expr) Expr
	visit = func(x Expr) Expr {
		if y, ok := done[x]; ok {
			return y
		}
		y, n := replace(x), Root(x)
		switch {
		case y != Expr{}:
		case len(n.Operands()) == 0:
			y = x
		case n.Op == OpCast:
			y = Cast(visit(n.Args[0]), n.To)
		default:
			args := n.Operands()
			for i := range args {
				args[i] = visit(args[i])
			}
			y = Apply(n.Op, args...)
		}
		done[x] = y
		return y
	}
	return visit(e)
}
