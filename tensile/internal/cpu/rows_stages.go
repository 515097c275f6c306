package cpu

import (
	"slices"

	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// A rowStage is what one reading of a row computes: a round of passes, the dense outputs, or both.
//
// A formula's stages share one loop, each a row behind the one before it. So the first reads memory while the
// last writes it, as in a copy, and the chains of operations that end their rows overlap.
type rowStage struct {
	first  int // the number of its first pass
	passes []nest.Pass
	// values are for the outputs, if it is the last stage. Like the passes, they read what an earlier
	// stage has buffered as one more input for each pass.
	values []scalar.Expr
	// These list the passes whose results it is given, and those whose values it is given and leaves in buffers.
	results, takes, leaves []int
}

func (s *rowStage) exprs() []scalar.Expr { return formula{s.passes, s.values}.exprs() }

// varying returns which parts of exprs change along a row.
func varying(inputs []operand, exprs []scalar.Expr) map[scalar.Expr]bool {
	varies := map[scalar.Expr]bool{}
	for _, x := range scalar.Order(exprs...) {
		n := scalar.Root(x)
		varies[x] = n.Op == scalar.OpArg && !inputs[n.Index].perRow || slices.ContainsFunc(n.Operands(), func(arg scalar.Expr) bool { return varies[arg] })
	}
	return varies
}

// stagesOf cuts a vectorised formula into stages. Its operands end with one for each pass's buffer.
func stagesOf(f formula, operands []operand) (stages []rowStage) {
	inputs := operands[len(f.values):]
	firstBuffer, varies := len(inputs)-len(f.passes), varying(inputs, f.exprs())
	// buffered reads the values of the first few passes from their buffers, so that softmax takes each exponential once.
	buffered := func(e scalar.Expr, few int) scalar.Expr {
		return scalar.Rewrite(e, func(x scalar.Expr) scalar.Expr {
			pass := slices.IndexFunc(f.passes[:few], func(p nest.Pass) bool { return p.Value == x })
			if pass >= 0 && varies[x] && isWorthKeeping(x) {
				return scalar.Leaf(scalar.OpArg, firstBuffer+pass, x.Type())
			}
			return scalar.Expr{}
		})
	}
	for first := 0; first < len(f.passes); first += nest.Round(f.passes, first) {
		s := rowStage{first: first}
		for _, p := range f.passes[first:][:nest.Round(f.passes, first)] {
			p.Value = buffered(p.Value, first)
			s.passes = append(s.passes, p)
		}
		stages = append(stages, s)
	}
	if len(stages) == 0 || waitsFor(f, operands, stages[len(stages)-1].first) {
		stages = append(stages, rowStage{first: len(f.passes)})
	}
	last := &stages[len(stages)-1]
	for _, value := range f.values {
		last.values = append(last.values, buffered(value, last.first))
	}
	handDown(stages, firstBuffer)
	return stages
}

// isWorthKeeping reports whether x costs more to compute again than to buffer. An input does not, nor a product of two.
func isWorthKeeping(x scalar.Expr) bool {
	n := scalar.Root(x)
	isComputed := func(x scalar.Expr) bool { return scalar.Root(x).Op.Def().Arity > 0 }
	return !n.Type.IsComplex() && isComputed(x) && (n.Op != scalar.OpMul || slices.ContainsFunc(n.Operands(), isComputed))
}

// waitsFor reports whether a dense output needs the result of the given pass, or of a later one.
func waitsFor(f formula, operands []operand, pass int) bool {
	isLate := func(x scalar.Expr) bool { return scalar.Root(x).Op == scalar.OpResult && scalar.Root(x).Index >= pass }
	for i, value := range f.values {
		if !operands[i].perRow && slices.ContainsFunc(scalar.Order(value), isLate) {
			return true
		}
	}
	return false
}

// handDown lists what each stage must be given, for itself or for a later one.
func handDown(stages []rowStage, firstBuffer int) {
	var results, buffers [nest.MaxPasses]bool
	for k := len(stages) - 1; k > 0; k-- {
		s := &stages[k]
		for _, x := range scalar.Order(s.exprs()...) {
			if n := scalar.Root(x); n.Op == scalar.OpResult {
				results[n.Index] = true
			} else if n.Op == scalar.OpArg && n.Index >= firstBuffer {
				buffers[n.Index-firstBuffer] = true
			}
		}
		for pass := range s.first {
			if results[pass] {
				s.results = append(s.results, pass)
			}
			if buffers[pass] {
				s.takes = append(s.takes, pass)
			}
		}
		stages[k-1].leaves = s.takes
	}
}

// mostSums is how many sums of its own a pass needs, to hide the latency of adding to one.
const mostSums = 4

// widthOf returns how many vectors the loop along a row takes at a time: as many as the registers
// hold, if it has long chains of operations to overlap.
func widthOf(stages []rowStage, operands []operand, registers int) (width int, isLong bool) {
	const long, widest = 12, 8
	if slices.ContainsFunc(operands, func(op operand) bool { return op.dtype.IsComplex() }) {
		return registers / 8, false
	}
	inputs, spare, longest, each := operands[len(stages[len(stages)-1].values):], registers-2, 0, 1
	for _, s := range stages {
		varies := varying(inputs, s.exprs())
		operations, held := crowding(s.exprs(), func(x scalar.Expr) bool { return !varies[x] })
		spare, longest, each = spare-len(s.passes)*mostSums, max(longest, operations), max(each, held)
		for x := range varies {
			if n := scalar.Root(x); n.Op == scalar.OpArg && inputs[n.Index].counts {
				spare -= 2
			} else if !varies[x] && (n.Op == scalar.OpArg || n.Op == scalar.OpResult) {
				spare--
			}
		}
	}
	if longest < long || len(stages) > 1 && spare/each < widest { // the other stages fill the gaps in a chain
		return mostSums, longest >= long
	}
	return min(max(spare/each, registers/8), widest), true
}
