package dnn

import (
	"cmp"
	"math"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// AttentionDesc describes, for each head,
//
//	Y = softmax(score(cap(Q·Kᵀ·Scale) + Mask))·V
//
// The scores are never stored. A query whose keys are all masked gives zeros. V
// must be finite even at masked keys.
type AttentionDesc struct {
	// Q is [batch…, heads, queries, depth], K is [batch…, heads, keys, depth], V is
	// [batch…, heads, keys, values] and Y is [batch…, heads, queries, values], with
	// any strides. The axes before the last two are broadcast to Y's, and may be
	// absent. K and V may also have a divisor of Y's heads, each of which then
	// serves a run of neighbouring heads.
	Q, K, V, Y tensor.Layout
	// Scale is 1/√depth if it is 0.
	Scale float64
	// Softcap, unless it is 0, makes cap(x) = Softcap·tanh(x/Softcap).
	Softcap float64
	// Mask is optional, and is broadcast to [batch…, heads, queries, keys]. Floats are
	// added to the scores. Bools are true where a query may see a key.
	Mask tensor.Layout
	// Causal hides key j from query i if j > i + Offset. With a cache, Offset is the
	// number of keys that came before the first query.
	Causal bool
	Offset int
	// Score is an optional last change to each score, which it reads as
	// expr.Result(0). Its inputs are broadcast as Mask is.
	Score problem.Epilogue
}

// AttentionArgs is the memory for one run of an [Attention].
type AttentionArgs struct {
	Q, K, V, Y, Mask tensor.Tensor
	// Score has one argument for each of its inputs.
	Score []tensile.Arg
}

// An Attention is a planned scaled dot-product attention.
type Attention struct {
	desc    AttentionDesc
	scalars []tensile.Arg
	kernel  *tensile.Kernel
}

// NewAttention plans an attention.
func NewAttention(dev *hipgo.Device, d AttentionDesc, opts ...tensile.Option) (*Attention, error) {
	if err := d.check(); err != nil {
		return nil, named("attention", err)
	}
	a := &Attention{desc: d}
	p := problem.Attention{O: d.Y, Q: d.Q, K: d.K, V: d.V, Causal: d.Causal, Offset: d.Offset}
	p.Score, a.scalars = d.score()
	if heads := d.keyHeads(); heads != 1 && heads != d.Y.Dim(-3) {
		groupHeads(&p, heads)
	}
	var err error
	if a.kernel, err = tensile.Plan(dev, p, opts...); err != nil {
		return nil, named("attention", err)
	}
	return a, nil
}

// Forward computes Y on h's stream. Y must overlap no input.
func (a *Attention) Forward(h *tensile.Handle, args AttentionArgs) error {
	var c call
	c.tensor("Y", &args.Y, &a.desc.Y)
	c.tensor("Q", &args.Q, &a.desc.Q)
	c.tensor("K", &args.K, &a.desc.K)
	c.tensor("V", &args.V, &a.desc.V)
	c.add(a.scalars...)
	c.optional("Mask", &args.Mask, &a.desc.Mask)
	c.fused("Score", args.Score, len(a.desc.Score.Inputs))
	c.apart("Q", &args.Q, &args.Y)
	c.apart("K", &args.K, &args.Y)
	c.apart("V", &args.V, &args.Y)
	c.apart("Mask", &args.Mask, &args.Y)
	work := func() error { return a.kernel.Run(h, c.args[:c.count]...) }
	return c.perform(h, "attention", a.desc.line, work, reads("Q", &args.Q), reads("K", &args.K), reads("V", &args.V), writes("Y", &args.Y))
}

func (d *AttentionDesc) keyHeads() int {
	if d.K.Dim(-3) == 1 {
		return d.V.Dim(-3)
	}
	return d.K.Dim(-3)
}

// check refuses what tensile would blame on something that the caller has not named.
func (d *AttentionDesc) check() error {
	if err := cmp.Or(named("Q", d.Q.Err()), named("K", d.K.Err()), named("V", d.V.Err()), named("Y", d.Y.Err())); err != nil {
		return err
	}
	switch heads, mask := d.keyHeads(), d.Mask.DType(); {
	case d.Y.Rank() < 2:
		return blame("Y", tensor.ErrShape, "it is %v, and must be [batch…, queries, values]", d.Y)
	case heads != d.Y.Dim(-3) && (heads == 0 || d.Y.Dim(-3)%heads != 0):
		return blame("K", tensor.ErrShape, "its %d heads do not divide Y's %d", heads, d.Y.Dim(-3))
	case math.IsNaN(d.Scale) || math.IsInf(d.Scale, 0):
		return blame("Scale", ErrInvalid, "it is %v, and must be finite", d.Scale)
	case !(d.Softcap >= 0) || math.IsInf(d.Softcap, 0):
		return blame("Softcap", ErrInvalid, "it is %v, and must be finite, and 0 or more", d.Softcap)
	case !isSet(&d.Mask):
		return nil
	case d.Mask.Err() == nil && mask != tensor.Bool && !mask.IsFloat():
		return blame("Mask", tensor.ErrDType, "it is %v, and must hold floats or bools", d.Mask)
	}
	return named("Mask", d.Mask.Broadcast(scoresShape(d.Y, d.K)...).Err())
}

func scoresShape(y, k tensor.Layout) []int { return append(y.Shape()[:y.Rank()-1], k.Dim(-2)) }

// score returns all that happens to a product. Its inputs are some scalars, whose
// arguments it also returns, then Mask, and then those of d.Score.
func (d *AttentionDesc) score() (score problem.Epilogue, scalars []tensile.Arg) {
	t := d.Q.DType().Compute()
	input := func(in problem.Input) expr.Expr {
		score.Inputs = append(score.Inputs, in)
		return expr.Arg(len(score.Inputs)-1, in.Layout.DType())
	}
	times := func(x expr.Expr, factor float64) expr.Expr {
		scalars = append(scalars, tensile.Value(factor))
		return expr.Mul(x, input(problem.Input{Layout: tensor.Dense(t), Source: problem.Scalar}))
	}
	scale := cmp.Or(d.Scale, 1/math.Sqrt(float64(max(d.Q.Dim(-1), 1))))
	x := times(expr.Result(0, t), scale/cmp.Or(d.Softcap, 1))
	if d.Softcap != 0 {
		x = times(expr.Tanh(x), d.Softcap)
	}
	if d.Mask.DType() == tensor.Bool {
		x = expr.Select(input(problem.Input{Layout: d.Mask}), x, expr.Float(t, math.Inf(-1)))
	} else if isSet(&d.Mask) {
		x = expr.Add(x, expr.Cast(input(problem.Input{Layout: d.Mask}), t))
	}
	own := make([]expr.Expr, problem.MaxOperands)
	for i := range own {
		own[i] = expr.Arg(problem.MaxOperands+i, t) // so that tensile refuses an input that Score lacks
	}
	for i, in := range d.Score.Inputs[:min(len(d.Score.Inputs), len(own))] {
		own[i] = input(in)
	}
	if score.Value = x; d.Score.Value != (expr.Expr{}) {
		score.Value = expr.Substitute(d.Score.Value, own, []expr.Expr{x})
	}
	return score, scalars
}

// groupHeads splits the axis of heads in two, so that K and V are broadcast along the second.
func groupHeads(p *problem.Attention, groups int) {
	y := p.O.Shape()
	batch, group := y[:len(y)-3], y[len(y)-3]/groups
	split := func(l *tensor.Layout, each, rows, columns int) {
		whole := l.Broadcast(slices.Concat(batch, []int{groups * each, rows, columns})...)
		*l = whole.Reshape(slices.Concat(batch, []int{groups, each, rows, columns})...)
	}
	for i := range p.Score.Inputs {
		split(&p.Score.Inputs[i].Layout, group, p.O.Dim(-2), p.K.Dim(-2))
	}
	for l, each := range map[*tensor.Layout]int{&p.O: group, &p.Q: group, &p.K: 1, &p.V: 1} {
		split(l, each, l.Dim(-2), l.Dim(-1))
	}
}

func (d *AttentionDesc) line() line {
	y, mask := d.Y.Shape(), "none"
	if d.Mask.DType() == tensor.Bool {
		mask = "bool"
	} else if isSet(&d.Mask) {
		mask = "float"
	}
	l := newLine("attention", d.Q.DType()).with("-n", tensor.Dense(tensor.Bool, y[:max(len(y)-3, 0)]...).Len())
	l = l.with("--heads", d.Y.Dim(-3), "--key_heads", d.keyHeads(), "--queries", d.Y.Dim(-2), "--keys", d.K.Dim(-2))
	l = l.with("--depth", d.Q.Dim(-1), "--values", d.V.Dim(-1), "--mask", mask, "--softcap", d.Softcap)
	return l.with("--causal", d.Causal, "--offset", d.Offset)
}
