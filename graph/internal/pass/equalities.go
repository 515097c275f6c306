package pass

import (
	"cmp"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
)

// maxEqualities bounds what is learned, since each makes the next dearer to find.
const maxEqualities = 512

// useEqualities simplifies shapes by the equalities that checks enforce. Every
// axis of an input starts as a symbol of its own; once a Concat has required
// that a cache's batch is the tokens', later passes can see that shapes agree.
//
// The checks move to the front, so nothing is bound on a false equality.
func useEqualities(g *ir.Graph) {
	var known sym.Equalities
	var front []*ir.Instr
	inFront, checked := make(map[*ir.Instr]bool), make(map[sym.Dim]bool)
	for _, in := range g.Instrs {
		if in.EndsSegment() {
			break // later checks may speak of sizes that the front cannot know
		}
		switch op := in.Op.(type) {
		case ir.Input:
			front, inFront[in] = append(front, in), true
		case ir.Check:
			if inFront[in], op.Cond = true, known.Rewrite(op.Cond); checked[op.Cond] || op.Cond == sym.One {
				continue
			}
			if op.Cond == sym.Zero {
				return // no inputs pass all the checks, and shapes that followed from them would contradict each other
			}
			front, checked[op.Cond] = append(front, &ir.Instr{Op: op, Nodes: in.Nodes}), true
			if known.Len() < maxEqualities {
				known.Learn(op.Cond)
			}
		}
	}
	if known.Len() > 0 {
		rest := slices.DeleteFunc(g.Instrs, func(in *ir.Instr) bool { return inFront[in] })
		g.Instrs = front
		appendSimplified(g, rest, &known)
	}
}

// appendSimplified appends instructions to g, with their shapes rewritten.
func appendSimplified(g *ir.Graph, instrs []*ir.Instr, known *sym.Equalities) {
	// An input keeps its own symbols, since it gives them their values. A view of it has the simpler shape.
	b, views := ir.NewBuilder(g), make(map[*ir.Value]*ir.Value)
	for _, in := range g.Instrs {
		for _, input := range in.Results {
			views[input] = b.Reshape(input, rewriteAll(known, input.Shape)...)
		}
	}
	for _, in := range instrs {
		if op, ok := in.Op.(ir.Reduce); ok {
			op.Shape = rewriteAll(known, op.Shape)
			in.Op = op
		}
		for i, arg := range in.Args {
			in.Args[i] = cmp.Or(views[arg], arg)
		}
		for _, v := range in.Results {
			if !in.Op.Traits().Effect {
				v.Shape = rewriteAll(known, v.Shape)
			}
		}
	}
	g.Instrs = append(g.Instrs, instrs...)
	g.Sweep()
}

func rewriteAll(known *sym.Equalities, dims []sym.Dim) []sym.Dim {
	dims = slices.Clone(dims)
	for i, d := range dims {
		dims[i] = known.Rewrite(d)
	}
	return dims
}
