package tensile_test

import (
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/tensor"
)

func TestPatches(t *testing.T) { runCases(t, patchesCases(), largeProduct) }

func (g geometry) convolution(t tensor.DType, count, channels, filters int) product {
	k := dense(t, tapsOf(g.slides)...).Len() * channels
	return product{
		c: images(t, count, g.positions(), filters), a: images(t, count, g.image, channels), b: dense(t, k, filters), patches: g.slides,
	}
}

// grouped is a convolution of channels-last images, whose groups are a batch axis.
func (g geometry) grouped(groups, channels, filters int) product {
	p := g.convolution(f32, 2, channels, filters)
	split := func(l tensor.Layout) tensor.Layout {
		return ordered(dense(f32, slices.Insert(l.Shape(), 1, groups)...), 0, 0, 2, 3, 1, 4)
	}
	return p.laid(split, split, func(l tensor.Layout) tensor.Layout { return dense(f32, groups, l.Dim(0), l.Dim(1)) })
}

func patchesCases() []testCase {
	var cases []testCase
	for _, g := range geometries {
		cases = append(cases,
			g.convolution(f32, 2, 5, 19).named(g.name),
			g.convolution(f32, 1, 16, 40).prepacked().then(biasReLU).named("packed-"+g.name))
	}
	for _, channels := range []int{0, 1, 3, 8, 33, 64} {
		cases = append(cases, same3x3.convolution(f32, 1, channels, 7).named(label("channels", channels)))
	}
	for _, t := range [][3]tensor.DType{{f16, f16, f16}, {f32, bf16, bf16}, {f64, f64, f64}, {c64, c64, c64}, {i32, u8, i8}, {i32, i8, i8}} {
		for _, channels := range []int{3, 64} {
			p := same3x3.convolution(f32, 2, channels, 24).typed(t[0], t[1], t[2])
			p.packed, p.conjA = channels == 64, true
			cases = append(cases, p.named(label("type-"+t[1].String(), channels)))
		}
	}
	p := same3x3.convolution(f32, 2, 5, 19)
	for _, s := range styles {
		cases = append(cases, p.laid(plain, s.apply, s.apply).named("in-"+s.name))
	}
	for _, e := range epilogues {
		cases = append(cases, p.prepacked().then(e.make).named("epilogue-"+e.name))
	}
	single := func(l tensor.Layout) tensor.Layout { return dense(f32, l.Shape()[1:]...) }
	return append(cases,
		same3x3.convolution(f32, 0, 5, 19).named("no-images"),
		p.laid(single, single, plain).named("no-batch-axis"),
		p.laid(plain, single, plain).named("shared-image"),
		p.laid(plain, repeated, plain).named("zero-stride"),
		p.laid(padded, plain, plain).named("into-concatenation"),
		p.laid(backwards, plain, plain).named("out-backwards"),
		p.laid(plain, channelsFirst, plain).prepacked().named("from-channels-first"),
		p.laid(channelsFirst, channelsFirst, transposed).then(biasReLU).named("channels-first"),
		same3x3.grouped(3, 4, 6).named("groups"),
		same3x3.grouped(2, 16, 17).prepacked().then(residual).named("groups-packed"),
		same3x3.grouped(5, 1, 2).named("groups-of-one"),
		square("", 61, 59, 7, 2, 3).convolution(f32, 2, 3, 32).laid(plain, channelsFirst, plain).prepacked().then(biasReLU).named("large-stem"),
		square("", 35, 37, 3, 1, 1).convolution(f32, 1, 24, 50).prepacked().then(residual).named("large-image"),
		square("", 7, 7, 3, 1, 1).convolution(f32, 3, 131, 70).then(alphaBeta).named("large-channels"),
		square("", 5, 5, 3, 2, 1).convolution(f32, 1, 601, 70).prepacked().then(biasReLU).named("large-channels-past-a-block"),
		square("", 9, 9, 1, 2, 0).convolution(f32, 2, 64, 1130).prepacked().then(biasReLU).named("large-filters"),
		square("", 14, 14, 3, 1, 1).convolution(f16, 2, 64, 128).prepacked().then(residual).named("large-float16"))
}
