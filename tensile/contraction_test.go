package tensile_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestContraction(t *testing.T) { runCases(t, contractionCases(), largeProduct) }

// A product describes a Contraction.
type product struct {
	c, a, b        tensor.Layout
	conjA, conjB   bool
	packed, paired bool
	patches        []problem.Slide
	epilogue       epilogue
	fillA, fillB   fill
}

func gemm(t tensor.DType, m, n, k int) product {
	return product{c: dense(t, m, n), a: dense(t, m, k), b: dense(t, k, n)}
}

func (p product) laid(c, a, b style) product { p.c, p.a, p.b = c(p.c), a(p.a), b(p.b); return p }
func (p product) then(e epilogue) product    { p.epilogue = e; return p }
func (p product) prepacked() product         { p.packed = true; return p }

func (p product) typed(c, a, b tensor.DType) product {
	as := func(t tensor.DType) style {
		return func(l tensor.Layout) tensor.Layout { return tensor.Strided(t, l.Shape(), l.Strides()) }
	}
	return p.laid(as(c), as(a), as(b))
}

func (p product) named(name string) testCase {
	declaredEpilogue, final, inputs := p.epilogue.resolve(p.a.DType(), p.c)
	contraction := problem.Contraction{
		C: p.c, A: p.a, B: p.b, ConjA: p.conjA, ConjB: p.conjB, PackedB: p.packed, Paired: p.paired,
		Patches: p.patches, Epilogue: declaredEpilogue,
	}
	return testCase{name, contraction, p.c.Len() * p.b.Dim(-2), func(t *trial) {
		c, a, b := t.output(p.c), t.input(input{layout: p.a, fill: p.fillA}), t.input(input{layout: p.b, fill: p.fillB})
		if p.packed {
			b.pack = func(h *tensile.Handle) (*tensile.Packed, error) { return tensile.Pack(h, b.tensor()) }
		}
		ins := t.inputs(inputs)
		batchAxes := p.c.Rank() - max(len(p.patches), 1) - 1
		var args []number
		sums := make([]number, 1)
		for batch := range indices(c.shape[:batchAxes]) {
			columns := p.columns(b, batch)
			for at := range indices(c.shape[batchAxes : len(c.shape)-1]) {
				row, index := p.row(a, batch, at), slices.Concat(batch, at, []int{0})
				for n, column := range columns {
					index[len(index)-1] = n
					args, sums[0] = read(args, ins, index), dot(p.a.DType().Compute(), row, column, t.whole)
					c.expect(index, final.eval(args, sums))
				}
			}
		}
	}}
}

func conjugated(x complex128, conjugate bool) complex128 {
	if conjugate {
		return cmplx.Conj(x)
	}
	return x
}

func (p product) columns(b *operand, batch []int) [][]complex128 {
	columns, index := make([][]complex128, p.b.Dim(-1)), slices.Concat(batch, []int{0, 0})
	for kn := range indices(b.shape[len(b.shape)-2:]) {
		copy(index[len(batch):], kn)
		columns[kn[1]] = append(columns[kn[1]], conjugated(b.at(index).x, p.conjB))
	}
	return columns
}

// row returns the row of A for one position of C. A plain matrix is an image under a window of one tap.
func (p product) row(a *operand, batch, at []int) []complex128 {
	slides := p.patches
	if slides == nil {
		slides = []problem.Slide{{Taps: 1}}
	}
	var row []complex128
	for tap := range indices(tapsOf(slides)) {
		pixel, inside, _ := tapped(slides, p.a, at, tap)
		index := slices.Concat(batch, pixel, []int{0})
		for channel := range p.a.Dim(-1) {
			var x complex128
			if index[len(index)-1] = channel; inside {
				x = conjugated(a.at(index).x, p.conjA)
			}
			row = append(row, x)
		}
	}
	return row
}

func dot(t tensor.DType, x, y []complex128, whole bool) number {
	var sum complex128
	var size float64
	if t.IsComplex() {
		for k := range x {
			sum, size = sum+x[k]*y[k], size+magnitude(x[k])*magnitude(y[k])
		}
		return number{sum, summing(t, 2*len(x), size, whole)}
	}
	var realSum float64
	for k := range x {
		term := real(x[k]) * real(y[k])
		realSum, size = realSum+term, size+math.Abs(term)
	}
	return number{complex(realSum, 0), summing(t, len(x), size, whole)}
}

func contractionCases() []testCase {
	return slices.Concat(productSizeCases(), productLayoutCases(), productTypeCases(), productEpilogueCases(), productBatchCases(), pairedCases())
}

func productSizeCases() []testCase {
	var cases []testCase
	for _, s := range [][]int{
		{1, 1, 1}, {0, 5, 3}, {5, 0, 3}, {5, 19, 0}, {17, 19, 3}, {2, 3, 1}, {6, 16, 8}, {7, 17, 9}, {13, 33, 31}, {29, 65, 17},
		{1, 131, 67}, {131, 1, 67}, {1, 1, 1031}, {3, 5, 4099}, {64, 64, 64}, {128, 256, 32}, {129, 131, 65}, {261, 47, 5},
		{1153, 53, 131}, {23, 1171, 277}, {43, 71, 1187}, {2, 4201, 523}, {4201, 3, 523}, {256, 384, 256},
		{1, 1171, 29}, {2, 107, 35}, {1, 187, 1100}, {1, 6007, 523}, {6007, 1, 523},
	} {
		p := gemm(f32, s[0], s[1], s[2])
		cases = append(cases, p.named(label("size", s...)), p.prepacked().then(biasReLU).named(label("packed", s...)))
	}
	// Every height and width of a partial tile.
	for m := 1; m <= 16; m++ {
		for _, n := range []int{m, 16 + m, 32 + m, 48 + m} {
			cases = append(cases, gemm(f32, m, n, 5).laid(padded, padded, padded).named(label("edge", m, n)))
		}
	}
	if !testing.Short() {
		cases = append(cases, gemm(f32, 1103, 1109, 1117).then(alphaBeta).named("huge"))
	}
	return cases
}

func productLayoutCases() []testCase {
	p, aligned, large := gemm(f32, 37, 43, 29), gemm(f32, 72, 136, 40), gemm(f32, 157, 83, 601)
	var cases []testCase
	for _, s := range styles {
		cases = append(cases,
			p.laid(s.apply, plain, plain).named("c-"+s.name),
			p.laid(plain, s.apply, plain).named("a-"+s.name),
			p.laid(plain, plain, s.apply).named("b-"+s.name),
			p.laid(s.apply, s.apply, s.apply).prepacked().named("packed-"+s.name),
			large.laid(s.apply, s.apply, s.apply).then(alphaBeta).named("large-"+s.name))
	}
	orders := map[rune]style{'n': plain, 't': transposed}
	for _, name := range []string{"nnn", "nnt", "ntn", "ntt", "ttt", "tnt"} {
		c, a, b := orders[rune(name[0])], orders[rune(name[1])], orders[rune(name[2])]
		cases = append(cases,
			aligned.laid(c, a, b).named("aligned-"+name),
			aligned.typed(f16, f16, f16).laid(c, a, b).named("aligned-float16-"+name),
			gemm(f64, 37, 43, 29).laid(c, a, b).named("float64-"+name))
	}
	// Thin products may be dot products with a batch of vectors, or be turned.
	for _, s := range [][3]int{{3, 77, 300}, {6, 531, 259}, {77, 4, 300}, {67, 2, 17}, {2, 67, 17}, {5, 3, 41}, {131, 11, 19}, {11, 131, 19}} {
		for _, name := range []string{"nnt", "tnt", "ntn", "ttn"} {
			c, a, b := orders[rune(name[0])], orders[rune(name[1])], orders[rune(name[2])]
			cases = append(cases,
				gemm(f32, s[0], s[1], s[2]).laid(c, a, b).then(biasReLU).named(label("thin-"+name, s[:]...)),
				gemm(f64, s[0], s[1], s[2]).laid(c, a, b).then(alphaBeta).named(label("thin-float64-"+name, s[:]...)))
		}
	}
	special := p
	special.fillA, special.fillB = rarely(math.Inf(1), 200), rarely(math.NaN(), 200)
	return append(cases,
		p.laid(plain, repeated, repeated).named("zero-strides"),
		gemm(f32, 1, 131, 67).laid(plain, plain, transposed).named("row-times-transposed"),
		gemm(f32, 131, 1, 67).laid(spread, transposed, spread).named("transposed-times-column"),
		special.named("nan-and-infinity"))
}

func productTypeCases() []testCase {
	var cases []testCase
	for _, t := range [][3]tensor.DType{
		{f64, f64, f64}, {f16, f16, f16}, {bf16, bf16, bf16}, {f32, f16, f16}, {f32, bf16, bf16}, {f32, f32, f16}, {f16, bf16, f32},
		{f64, f32, f32}, {c64, c64, c64}, {c128, c128, c128}, {i32, i8, i8}, {i32, u8, i8}, {i32, u8, u8}, {i32, i16, u16},
		{i8, i32, i32}, {i64, i64, u32}, {u64, u64, u64},
	} {
		name := fmt.Sprintf("%v-from-%v-%v", t[0], t[1], t[2])
		cases = append(cases,
			gemm(f32, 19, 35, 41).typed(t[0], t[1], t[2]).named(name),
			gemm(f32, 40, 72, 96).typed(t[0], t[1], t[2]).prepacked().named("packed-"+name),
			gemm(f32, 1, 299, 13).typed(t[0], t[1], t[2]).prepacked().named("packed-row-"+name),
			gemm(f32, 53, 67, 1103).typed(t[0], t[1], t[2]).laid(plain, plain, transposed).named("large-"+name))
	}
	// Narrow elements are multiplied in groups, which K need not fill, and A's type need not suit.
	for _, t := range [][3]tensor.DType{
		{i32, u8, i8}, {i32, i8, i8}, {i32, i8, u8}, {i32, u8, u8}, {i32, i16, i8}, {f32, bf16, bf16}, {f32, f32, bf16},
	} {
		for _, s := range [][3]int{{1, 70, 1}, {2, 277, 11}, {7, 17, 6}, {14, 67, 43}, {13, 19, 2051}} {
			p, name := gemm(f32, s[0], s[1], s[2]).typed(t[0], t[1], t[2]), label(fmt.Sprintf("groups-%v-%v", t[1], t[2]), s[:]...)
			cases = append(cases, p.named(name), p.prepacked().named("packed-"+name))
		}
		whole := gemm(f32, 5, 67, 72).typed(t[0], t[1], t[2]).laid(plain, plain, transposed)
		cases = append(cases, whole.prepacked().named(fmt.Sprintf("packed-groups-in-a-row-%v-%v", t[1], t[2])))
	}
	for i, t := range []tensor.DType{c64, c128, c64, f32} {
		p := gemm(t, 11, 21, 13).laid(transposed, transposed, plain).then(alphaBeta)
		p.conjA, p.conjB, p.packed = i != 1, i != 0, i == 2
		cases = append(cases, p.named(fmt.Sprintf("conjugate-%v-%v-%v", t, p.conjA, p.conjB)))
	}
	// Pairs of these products pass 16 bits.
	extreme := gemm(f32, 9, 35, 64).typed(i32, u8, i8)
	extreme.fillA, extreme.fillB = oneOf(250, 240, 255, 200), oneOf(120, 110, -128, -128)
	// Packing may choose a saturating instruction for the first two sets of weights, and no others.
	for i, weights := range []fill{oneOf(64, -64, 63), oneOf(-64, 1), oneOf(64, 65), oneOf(-64, -65), oneOf(127, -128, 0, 0, 0)} {
		for _, s := range [][3]int{{9, 35, 64}, {7, 17, 2052}} {
			for _, a := range []tensor.DType{u8, i8, i16} {
				p := gemm(f32, s[0], s[1], s[2]).typed(i32, a, i8).prepacked()
				if p.fillA, p.fillB = oneOf(127, 127, -128), weights; a == u8 {
					p.fillA = oneOf(255, 255, 1)
				}
				cases = append(cases, p.named(label(fmt.Sprintf("bytes-near-saturation-%v", a), i, s[2])))
			}
		}
	}
	return append(cases, extreme.named("bytes-never-saturate"),
		gemm(f32, 19, 35, 41).typed(f32, u8, i8).then(requantize).named("requantize"),
		gemm(f16, 512, 264, 200).then(biasGELU).named("large-float16-aligned"),
		gemm(bf16, 264, 512, 200).prepacked().then(residual).named("large-bfloat16-aligned"))
}

func productEpilogueCases() []testCase {
	var cases []testCase
	for _, e := range epilogues {
		cases = append(cases,
			gemm(f32, 21, 45, 19).then(e.make).named("epilogue-"+e.name),
			gemm(f32, 21, 45, 19).laid(transposedPadded, plain, plain).then(e.make).named("epilogue-transposed-"+e.name),
			gemm(f32, 5, 19, 0).then(e.make).named("epilogue-no-k-"+e.name),
			gemm(f32, 59, 53, 1123).prepacked().then(e.make).named("large-epilogue-"+e.name))
	}
	return append(cases,
		gemm(f32, 3, 5, 4099).then(alphaBeta).named("long-k-in-place"),
		gemm(f64, 21, 45, 19).then(alphaBeta).named("float64-alpha-beta"),
		gemm(f16, 72, 136, 40).then(residual).named("float16-residual"),
		gemm(f16, 21, 45, 19).then(alphaBeta).named("float16-alpha-beta"))
}

func productBatchCases() []testCase {
	batched := func(c, a, b []int) product {
		return product{c: dense(f32, append(c, 9, 21)...), a: dense(f32, append(a, 9, 13)...), b: dense(f32, append(b, 13, 21)...)}
	}
	var cases []testCase
	for _, b := range []struct {
		name    string
		c, a, b []int
	}{
		{"each", []int{3}, []int{3}, []int{3}},
		{"shared-b", []int{3}, []int{3}, nil},
		{"shared-a", []int{3}, nil, []int{3}},
		{"shared-both", []int{3}, []int{1}, nil},
		{"crossed", []int{2, 3}, []int{2, 1}, []int{3}},
		{"deep", []int{2, 3, 2, 2}, []int{2, 1, 2, 1}, []int{3, 1, 2}},
		{"empty", []int{0}, []int{0}, []int{1}},
		{"many", []int{1500}, []int{1500}, []int{1500}},
	} {
		p := batched(b.c, b.a, b.b)
		cases = append(cases, p.named("batch-"+b.name), p.prepacked().then(rowBias).named("batch-packed-"+b.name))
	}
	heads := func(l tensor.Layout) tensor.Layout { return ordered(l, 0, 0, 2, 1, 3) }
	keys := func(l tensor.Layout) tensor.Layout { return ordered(l, 0, 0, 3, 1, 2) }
	two := batched([]int{2, 3}, []int{2, 3}, []int{2, 3})
	return append(cases,
		two.laid(plain, heads, keys).named("batch-scores"),
		two.laid(heads, plain, heads).named("batch-context"),
		two.laid(backwards, backwards, backwards).then(alphaBeta).named("batch-backwards"),
		two.typed(f16, f16, f16).named("batch-float16"),
		product{c: dense(f32, 53, 9, 7), a: dense(f32, 53, 9, 3), b: dense(f32, 53, 3, 7)}.laid(padded, padded, plain).then(alphaBeta).named("batch-tiny"),
		product{c: dense(f64, 53, 5, 4), a: dense(f64, 53, 5, 3), b: dense(f64, 53, 3, 4)}.laid(transposed, transposed, transposed).then(rowBias).named("batch-tiny-transposed"),
		product{c: dense(f32, 70_001, 2, 2), a: dense(f32, 70_001, 2, 11), b: dense(f32, 70_001, 11, 2)}.named("batch-past-65535"))
}
