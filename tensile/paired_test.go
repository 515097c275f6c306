package tensile_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func (p product) inPairs() product { p.packed, p.paired = true, true; return p }

// Pairs need a B with few zeros.
func pairedCases() []testCase {
	nonzero := func(r *rand.Rand, t tensor.DType, whole bool) complex128 {
		for {
			if n := anything(r, t, whole); real(n) != 0 {
				return n
			}
		}
	}
	var cases []testCase
	add := func(name string, p product) {
		p.fillB = nonzero
		cases = append(cases, p.inPairs().named("paired-"+name))
	}
	for _, s := range [][]int{{13, 96, 64}, {17, 100, 65}, {24, 145, 81}, {19, 128, 533}, {1, 130, 70}, {251, 180, 1070}} {
		add(label("size", s...), gemm(f32, s[0], s[1], s[2]).then(residual))
	}
	p := gemm(f32, 14, 113, 71)
	add("transposed", p.laid(transposed, transposed, transposed).then(rowBias))
	add("backwards", p.laid(backwards, backwards, plain).then(alphaBeta))
	add("batch", product{c: dense(f32, 2, 3, 13, 97), a: dense(f32, 2, 1, 13, 66), b: dense(f32, 3, 66, 97)}.then(biasReLU))
	add("patches", square("", 6, 5, 3, 1, 1).convolution(f32, 1, 61, 100).then(biasReLU))
	return cases
}

// However the sizes of elements are spread, each result must be about as near as a plain sum's.
func TestPairsRoundLikePlainSums(t *testing.T) {
	const m, n, k = 20, 100, 200
	type scaling func(row, col int) float64
	pick := func(is bool, x, otherwise float64) float64 { return map[bool]float64{true: x, false: otherwise}[is] }
	spread := func(i int) float64 { return math.Pow(10, float64(i%17-8)) }
	one := func(int, int) float64 { return 1 }
	everyRow := func(x float64) scaling { return func(row, _ int) float64 { return pick(row%5 == 2, x, 1) } }
	everyCol := func(x float64) scaling { return func(_, col int) float64 { return pick(col%5 == 2, x, 1) } }
	at := func(x float64) scaling { return func(row, col int) float64 { return pick(row == 3 && col == 6, x, 1) } }
	alongK := func(_, col int) float64 { return spread(col) }
	for _, c := range []struct {
		name   string
		a, b   scaling
		paired bool // on a processor that can
	}{
		{"alike", one, one, true},
		{"rows and columns of all sizes", func(row, _ int) float64 { return spread(row) }, alongK, true},
		{"rows and columns of zeros", everyRow(0), everyCol(0), true},
		{"columns too small to square", one, everyCol(1e-30), true},
		{"columns too large to square", one, everyCol(1e30), false},
		{"rows too small to square", everyRow(1e-30), one, false},
		{"rows too large to square", everyRow(1e30), one, false},
		{"large elements with small weights", everyCol(1e4), everyRow(1e-4), false},
		{"a selection", alongK, func(row, col int) float64 { return pick(row/2 == col, 1, 0) }, false},
		{"a few columns that select", alongK, func(row, col int) float64 { return pick(col%20 != 0 || row == col, 1, 0) }, false},
		{"a tiny selection", alongK, func(row, col int) float64 { return pick(row/2 == col, 1e-15, 0) }, false},
		{"subnormal weights", func(int, int) float64 { return 1e10 }, func(int, int) float64 { return 1e-41 }, false},
		{"huge weights that meet zeros", func(_, col int) float64 { return pick(col%5 == 2, 0, 1e-12) }, everyRow(1e30), false},
		{"a bank of filters", alongK, func(row, col int) float64 { return math.Pow(0.1, min(math.Abs(float64(row-2*col)), 30)) }, false},
		{"an infinity in A", at(math.Inf(1)), one, false},
		{"a NaN in A", at(math.NaN()), one, false},
		{"an infinity in B", one, at(math.Inf(1)), false},
		{"a NaN in B", one, at(math.NaN()), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			matrix := func(rows, cols int, size scaling) (xs []float32) {
				for i := range rows * cols {
					xs = append(xs, float32(random.NormFloat64()*size(i/cols, i%cols)))
				}
				return xs
			}
			a, b := matrix(m, k, c.a), matrix(k, n, c.b)
			got := packedProduct(t, a, b, k, tensile.WithPaired())
			for i, x := range got {
				var want, size float64
				for j := range k {
					term := float64(a[i/n*k+j]) * float64(b[j*n+i%n])
					want, size = want+term, size+math.Abs(term)
				}
				if slack := 8 * 0x1p-24 * size; excess(float64(x), want, slack) > 1 {
					t.Fatalf("row %d, column %d is %v, want %v ± %.3g", i/n, i%n, x, want, slack)
				}
			}
			sameBits := func(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) }
			paired := !slices.EqualFunc(got, packedProduct(t, a, b, k), sameBits)
			if want := c.paired && hipgo.Host().Target().Features.Has(hipgo.Adders); paired != want {
				t.Errorf("it differs from the plain product: %v, want %v", paired, want)
			}
		})
	}
}

func packedProduct(t *testing.T, a, b []float32, k int, opts ...tensile.Option) []float32 {
	m, n := len(a)/k, len(b)/k
	packed, err := tensile.Pack(nil, tensor.From(b, k, n))
	must(t, err)
	defer packed.Close()
	kernel, err := tensile.Plan(nil, problem.Contraction{C: dense(f32, m, n), A: dense(f32, m, k), B: packed.Layout(), PackedB: true}, opts...)
	must(t, err)
	c := make([]float32, m*n)
	must(t, kernel.Run(nil, tensile.Memory(hipgo.SpanOf(c)), tensile.Memory(hipgo.SpanOf(a)), packed.Arg()))
	return c
}
