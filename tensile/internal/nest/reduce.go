package nest

import (
	"math"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// MaxPasses is the most passes that a Reduce can make.
const MaxPasses = 8

// Reduce is the form of a problem.Reduce.
type Reduce struct {
	Signature
	Outer  []Axis // which row, outermost first
	Inner  []Axis // within a row
	Passes []Pass
	Values []scalar.Expr // one for each output, in its compute type
	PerRow []bool        // whether an output has one element for each row

	// Totals is how many of the last outputs are totals, whose Values are the terms to sum.
	// If there are any, the Parts do the same work, in order, and have none.
	Totals int
	Parts  []Part
}

// A Pass folds Value into an accumulator that starts at Identity, with Op.
type Pass struct {
	Op              scalar.Op
	Value, Identity scalar.Expr
}

// Fold returns the pass that combines value with c.
func Fold(c problem.Combiner, value scalar.Expr) Pass {
	t := value.Type()
	switch c {
	case problem.Sum:
		return Pass{scalar.OpAdd, value, scalar.Int(t, 0)}
	case problem.Product:
		return Pass{scalar.OpMul, value, scalar.Int(t, 1)}
	case problem.Min:
		return Pass{scalar.OpMin, value, scalar.Float(t, math.Inf(1))}
	}
	if t == tensor.Bool {
		return Pass{scalar.OpMax, value, scalar.Int(t, 0)}
	}
	return Pass{scalar.OpMax, value, scalar.Float(t, math.Inf(-1))}
}

// Round returns how many of the passes, from the first on, can be made together in
// one reading of a row: none of them needs the result of another.
func Round(passes []Pass, first int) int {
	needsRound := func(x scalar.Expr) bool {
		n := scalar.Root(x)
		return n.Op == scalar.OpResult && n.Index >= first
	}
	end := first + 1
	for end < len(passes) && !slices.ContainsFunc(scalar.Order(passes[end].Value), needsRound) {
		end++
	}
	return end - first
}

// Early returns the outputs that have the whole shape, if none needs a result. They can
// then be stored during the last reading of the rows, and take no reading of their own.
func (f *Reduce) Early() (outputs []int) {
	if len(f.Passes) == 0 || Count(f.Inner) < 2 {
		return nil
	}
	isResult := func(x scalar.Expr) bool { return scalar.Root(x).Op == scalar.OpResult }
	for i, value := range f.Values {
		if f.PerRow[i] {
			continue
		}
		if slices.ContainsFunc(scalar.Order(value), isResult) {
			return nil
		}
		outputs = append(outputs, i)
	}
	return outputs
}

func (b *builder) reduceForm(p problem.Reduce) *Reduce {
	outer := len(p.Shape) - p.Axes
	switch {
	case !b.usable("the shape", tensor.Dense(tensor.Bool, p.Shape...)):
	case p.Axes < 0 || outer < 0:
		b.fail(tensor.ErrShape, "cannot reduce %d axes of %v", p.Axes, p.Shape)
	case len(p.Outputs) == 0:
		b.fail(tensor.ErrShape, "a Reduce needs an output")
	case len(p.Outputs)+2*len(p.Totals)+len(p.Inputs)+len(p.Passes) >= problem.MaxOperands:
		b.fail(tensor.ErrShape, "a Reduce's outputs, totals (twice), inputs and passes must number under %d", problem.MaxOperands)
	case len(p.Passes) > MaxPasses || len(p.Totals) > MaxPasses:
		b.fail(tensor.ErrShape, "a Reduce makes at most %d passes, and as many totals", MaxPasses)
	}
	if b.err != nil {
		return nil
	}
	f := &Reduce{Totals: len(p.Totals)}
	b.iterate(p.Shape)
	rows := append(slices.Clone(p.Shape[:outer]), slices.Repeat([]int{1}, p.Axes)...)
	for i, out := range p.Outputs {
		name, shape := numbered("output", i), out.Layout.Shape()
		f.PerRow = append(f.PerRow, !slices.Equal(shape, p.Shape))
		if b.usable(name, out.Layout) && f.PerRow[i] && !slices.Equal(shape, rows) {
			b.fail(tensor.ErrShape, "%s is %v, and must have shape %v or %v", name, out.Layout, p.Shape, rows)
		}
		b.output(name, out.Layout)
		b.hint(out.Cold)
	}
	for i, total := range p.Totals {
		b.output(numbered("total", i), total.Layout)
	}
	b.inputs(p.Inputs)
	if b.err != nil {
		return nil
	}
	lead := b.LargestInput()
	f.Outer, f.Inner = Simplify(b.axes[:outer], lead), Simplify(b.axes[outer:], lead)

	var results []tensor.DType
	f.Passes, results = b.passes(p.Passes)
	for i, out := range p.Outputs {
		name := numbered("output", i)
		value := b.stored(name, out.Value, out.Layout.DType(), results...)
		if b.err == nil && f.PerRow[i] && b.varies(value, b.axes[outer:], b.Operands[i].Extent > 0) {
			b.fail(tensor.ErrShape, "%s has one element for each row, and reads an input that varies along the row", name)
		}
		f.Values = append(f.Values, value)
	}
	for i, total := range p.Totals {
		term := b.widened(total.Value)
		b.check(numbered("total", i), scalar.Apply(scalar.OpAdd, term, term))
		f.Values, f.PerRow = append(f.Values, term), append(f.PerRow, false)
	}
	if f.Totals > 0 && b.err == nil {
		f.Parts = b.parts(f, outer)
	}
	return f
}

// passes checks passes, and returns their forms and the types of their results.
func (b *builder) passes(passes []problem.Pass) (folds []Pass, results []tensor.DType) {
	for i, pass := range passes {
		name, fold := numbered("pass", i), Fold(pass.Op, b.widened(pass.Value))
		if pass.Op > problem.Max {
			b.fail(hipgo.ErrInvalid, "%s has the unknown combiner %d", name, pass.Op)
		}
		b.check(name, scalar.Apply(fold.Op, fold.Value, fold.Identity), results...)
		folds, results = append(folds, fold), append(results, pass.Value.Type())
	}
	return folds, results
}

// varies reports whether e reads an input that changes along axes, or has no element there.
func (b *builder) varies(e scalar.Expr, axes []Axis, hasRows bool) bool {
	for _, x := range scalar.Order(e) {
		n := scalar.Root(x)
		if n.Op != scalar.OpArg {
			continue
		}
		i := b.FirstInput + n.Index
		absent := b.Operands[i].Source == problem.Memory && b.Operands[i].Extent == 0 && hasRows
		if absent || slices.ContainsFunc(axes, func(a Axis) bool { return a.Size > 1 && a.Strides[i] != 0 }) {
			return true
		}
	}
	return false
}
