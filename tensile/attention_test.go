package tensile_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestAttention(t *testing.T) { runCases(t, attentionCases(), largeProduct) }

// An attending describes an Attention.
type attending struct {
	o, q, k, v tensor.Layout
	score      epilogue
	causal     bool
	offset     int
	fill       fill // of Q
}

func attend(t tensor.DType, heads, queries, keys, depth, values int) attending {
	return attending{
		o: dense(t, heads, queries, values), q: dense(t, heads, queries, depth),
		k: dense(t, heads, keys, depth), v: dense(t, heads, keys, values), score: scaledScore,
	}
}

// grouped gives each head of keys several of queries.
func (a attending) grouped(group int) attending {
	for l, size := range map[*tensor.Layout]int{&a.o: group, &a.q: group, &a.k: 1, &a.v: 1} {
		*l = dense(l.DType(), slices.Insert(l.Shape(), 1, size)...)
	}
	return a
}

func (a attending) by(score epilogue) attending { a.score = score; return a }
func (a attending) over(f fill) attending       { a.fill = f; return a }
func (a attending) after(offset int) attending  { a.causal, a.offset = true, offset; return a }

func (a attending) laid(o, q, k, v style) attending {
	a.o, a.q, a.k, a.v = o(a.o), q(a.q), k(a.k), v(a.v)
	return a
}

// projected is how heads lie in a [tokens, heads, size] projection.
func projected(l tensor.Layout) tensor.Layout { return ordered(l, 0, 1, 0, 2) }

func scaledScore(t tensor.DType, _ tensor.Layout) (formula, []input) {
	return mul(result(0, t), arg(0, t)), []input{{layout: dense(t), source: problem.Scalar, fill: oneOf(0.25)}}
}

// maskedBy adds or applies a mask with the last axes of the scores.
func maskedBy(dtype tensor.DType, axes int, lay style, f fill) epilogue {
	return func(t tensor.DType, scores tensor.Layout) (formula, []input) {
		score, inputs := scaledScore(t, scores)
		inputs = append(inputs, input{layout: lay(dense(dtype, scores.Shape()[scores.Rank()-axes:]...)), fill: f})
		if dtype == boolean {
			return choose(arg(1, dtype), score, constant(t, math.Inf(-1))), inputs
		}
		return add(score, arg(1, dtype)), inputs
	}
}

func capped(t tensor.DType, _ tensor.Layout) (formula, []input) {
	return mul(tanh(mul(result(0, t), constant(t, 0.125))), constant(t, 4)), nil
}

// sloped lowers a score by its distance from the diagonal, and has no vector form.
func sloped(t tensor.DType, scores tensor.Layout) (formula, []input) {
	distance := position(tensor.Strided(i32, []int{scores.Dim(-2), scores.Dim(-1)}, []int{-1, 1}), 2)
	return add(sin(result(0, t)), mul(cast(arg(0, i32), t), constant(t, 0.25))), []input{distance}
}

func (a attending) named(name string) testCase {
	sum, keys := a.q.DType().Compute(), a.k.Dim(-2)
	rows := a.o.Shape()[:a.o.Rank()-1]
	declaredScore, score, inputs := a.score.resolve(sum, dense(sum, append(slices.Clip(rows), keys)...))
	p := problem.Attention{O: a.o, Q: a.q, K: a.k, V: a.v, Score: declaredScore, Causal: a.causal, Offset: a.offset}
	return testCase{name, p, dense(sum, rows...).Len() * keys * (a.q.Dim(-1) + a.v.Dim(-1)), func(t *trial) {
		o, q := t.output(a.o), t.input(input{layout: a.q, fill: a.fill})
		k, v := t.input(input{layout: a.k}), t.input(input{layout: a.v})
		ins := t.inputs(inputs)
		for row := range indices(rows) {
			batch, query := row[:len(row)-1], row[len(row)-1]
			var scores, args []number
			for key := 0; key < keys && (!a.causal || key-query <= a.offset); key++ {
				args = read(args, ins, append(slices.Clip(row), key))
				scores = append(scores, score.eval(args, []number{match(sum, q, k, batch, query, key)}))
			}
			for column, value := range weighted(scores, v, batch) {
				o.expect(append(slices.Clip(row), column), value)
			}
		}
	}}
}

// rowOf returns a function that reads one row of a matrix.
func (o *operand) rowOf(batch []int, row int) func(column int) float64 {
	first, stride, t := o.place(append(slices.Clip(batch), row, 0)), o.layout.Stride(-1), o.layout.DType()
	return func(column int) float64 { return real(get(t, o.before, first+column*stride)) }
}

func match(t tensor.DType, q, k *operand, batch []int, query, key int) number {
	x, y, depth := q.rowOf(batch, query), k.rowOf(batch, key), q.layout.Dim(-1)
	var sum, size float64
	for i := range depth {
		term := x(i) * y(i)
		sum, size = sum+term, size+math.Abs(term)
	}
	return number{complex(sum, 0), summing(t, depth, size, false)}
}

// weighted returns softmax(scores)·V. A score's slack is its weight's, relatively.
func weighted(scores []number, v *operand, batch []int) []number {
	t, out := v.layout.DType(), make([]number, v.layout.Dim(-1))
	peak, total := math.Inf(-1), 0.0
	for _, s := range scores {
		peak = max(peak, real(s.x))
	}
	for _, s := range scores {
		total += math.Exp(real(s.x) - peak)
	}
	for key, s := range scores {
		if math.IsInf(real(s.x), -1) {
			continue
		}
		weight, row := math.Exp(real(s.x)-peak)/total, v.rowOf(batch, key)
		relative := min(2*s.slack, 1) + epsilon(t)/2 + summing(t.Compute(), len(scores), 2, false)
		for column := range out {
			out[column].x += complex(weight*row(column), 0)
			out[column].slack += (weight*relative + epsilon(t)*0x1p-15) * math.Abs(row(column))
		}
	}
	return out
}

func attentionCases() []testCase {
	small, hidden := attend(f32, 2, 19, 71, 20, 24), math.Inf(-1)
	cases := []testCase{
		small.by(nil).named("unscaled"),
		attend(f32, 3, 1, 1, 1, 1).named("one-of-each"),
		attend(f32, 2, 5, 0, 8, 8).by(maskedBy(f32, 2, plain, nil)).named("no-keys"),
		attend(f32, 2, 7, 9, 0, 8).named("no-depth"),
		attend(f32, 2, 0, 9, 8, 8).named("no-queries"),
		attend(f32, 1, 9, 40, 150, 270).named("wide-heads"),
		attend(f16, 1, 9, 70, 136, 144).named("wide-heads-float16"),
		attend(f32, 2, 1, 600, 64, 64).named("one-query"),
		attend(f32, 2, 1, 150, 32, 32).laid(plain, plain, transposed, transposed).named("one-query-transposed"),
		attend(f16, 2, 1, 150, 32, 32).grouped(4).after(99).by(maskedBy(f16, 4, plain, nil)).named("one-query-grouped"),
		attend(f64, 2, 2, 7, 13, 5).named("few-keys"),
		attend(bf16, 2, 4, 37, 21, 5).laid(plain, spread, flipped, plain).named("few-queries"),
		attend(f16, 1, 3, 2100, 16, 16).after(2097).named("long-cache"),
		small.grouped(3).named("grouped"),
		small.by(capped).after(3).named("capped"),
		small.by(sloped).named("sloped"),
		small.by(maskedBy(f32, 1, plain, rarely(hidden, 3))).named("padding-mask"),
		small.by(maskedBy(f16, 2, transposed, rarely(hidden, 3))).named("transposed-mask"),
		small.by(maskedBy(boolean, 3, plain, nil)).named("bool-mask"),
		small.by(maskedBy(f32, 2, plain, oneOf(append(slices.Repeat([]float64{hidden}, 70), -200)...))).named("masked-rows"),
		small.by(maskedBy(f32, 2, plain, oneOf(1e4, -1e4))).named("large-scores"),
		small.over(rarely(math.NaN(), 60)).named("nan"),
		attend(f32, 1, 131, 131, 32, 32).after(0).laid(projected, projected, projected, projected).named("causal"),
		attend(bf16, 1, 131, 131, 32, 32).after(0).named("causal-bfloat16"),
		attend(f32, 3, 197, 197, 32, 32).laid(projected, projected, projected, projected).named("large"),
		attend(f32, 1, 100, 1100, 16, 16).after(1000).named("large-causal"),
	}
	for _, offset := range []int{math.MinInt, -14, 52, math.MaxInt} {
		cases = append(cases, small.after(offset).named(fmt.Sprint("offset", offset)))
	}
	for _, t := range []tensor.DType{f16, bf16, f64} {
		a := attend(t, 2, 35, 83, 24, 40).by(maskedBy(boolean, 2, plain, nil))
		cases = append(cases, a.named(t.String()), a.laid(padded, padded, transposed, padded).named(t.String()+"-transposed"))
	}
	mixed := small
	mixed.k, mixed.v = dense(f16, small.k.Shape()...), dense(bf16, small.v.Shape()...)
	cases = append(cases, mixed.named("half-cache"))
	for _, s := range styles {
		cases = append(cases, small.laid(s.apply, s.apply, s.apply, s.apply).named(s.name))
	}
	return cases
}

func TestAttentionRefuses(t *testing.T) {
	for name, change := range map[string]func(*problem.Attention){
		"a vector":    func(p *problem.Attention) { p.Q = dense(f32, 8) },
		"other depth": func(p *problem.Attention) { p.K = dense(f32, 2, 5, 7) },
		"other keys":  func(p *problem.Attention) { p.V = dense(f32, 2, 4, 6) },
		"other heads": func(p *problem.Attention) { p.V = dense(f32, 3, 5, 6) },
		"other rows":  func(p *problem.Attention) { p.O = dense(f32, 2, 4, 6) },
		"integers":    func(p *problem.Attention) { p.O = dense(i32, 2, 3, 6) },
		"other mask":  func(p *problem.Attention) { p.Score.Inputs[0].Layout = dense(f32, 4) },
		"no input":    func(p *problem.Attention) { p.Score.Inputs = nil },
	} {
		p := attend(f32, 2, 3, 5, 8, 6).named(name).problem.(problem.Attention)
		change(&p)
		if _, err := tensile.Plan(nil, p); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func BenchmarkAttention(b *testing.B) {
	var cases []testCase
	for _, t := range []tensor.DType{f32, f16} {
		for _, size := range []int{32, 64} {
			for _, tokens := range []int{128, 197, 1500} {
				a := attend(t, 12, tokens, tokens, size, size).laid(projected, projected, projected, projected)
				cases = append(cases, a.named(label(t.String(), tokens, size)))
			}
		}
	}
	benchmark(b, true, cases)
}

func BenchmarkAttentionOverCache(b *testing.B) {
	var cases []testCase
	for _, t := range []tensor.DType{f32, f16} {
		for _, keys := range []int{512, 32768} {
			cases = append(cases, attend(t, 12, 1, keys, 64, 64).named(label(t.String(), keys)))
		}
	}
	benchmark(b, false, cases)
}
