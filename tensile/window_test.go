package tensile_test

import (
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

func TestWindow(t *testing.T) { runCases(t, windowCases(), largeProduct/4) }

// A geometry is the sizes of an image, and how a window slides over it.
type geometry struct {
	name   string
	image  []int
	slides []problem.Slide
	beyond int // output positions past the last whole window
}

func square(name string, height, width, taps, stride, pad int) geometry {
	s := problem.Slide{Taps: taps, Stride: stride, Pad: pad, PadAfter: pad}
	return geometry{name: name, image: []int{height, width}, slides: []problem.Slide{s, s}}
}

var same3x3 = square("3x3", 7, 13, 3, 1, 1)

var geometries = []geometry{
	same3x3,
	square("1x1", 5, 7, 1, 0, 0),
	square("1x1-stride2", 9, 8, 1, 2, 0),
	square("1x1-padded", 3, 4, 1, 1, 1),
	square("3x3-valid", 8, 11, 3, 1, 0),
	square("3x3-stride2", 12, 15, 3, 2, 1),
	square("2x2-stride2", 8, 10, 2, 2, 0),
	square("7x7-stride2", 11, 13, 7, 2, 3),
	square("whole-image", 5, 5, 5, 1, 0),
	square("wider-than-image", 1, 2, 5, 1, 2),
	square("all-padding", 2, 3, 2, 1, 3),
	{name: "uneven", image: []int{9, 14}, slides: []problem.Slide{{Taps: 2, Stride: 3, PadAfter: 1}, {Taps: 3, Dilation: 2, Pad: 3}}},
	{name: "past-the-end", image: []int{6, 8}, slides: square("", 0, 0, 3, 2, 1).slides, beyond: 1},
	{name: "line", image: []int{67}, slides: []problem.Slide{{Taps: 5, Stride: 2, Dilation: 3, Pad: 4, PadAfter: 2}}},
	{name: "volume", image: []int{4, 5, 6}, slides: []problem.Slide{{Taps: 2, Pad: 1}, {Taps: 3, Stride: 2, Pad: 1, PadAfter: 1}, {Taps: 2, Dilation: 2}}},
	square("many-taps", 17, 17, 17, 1, 1),
	square("many-taps-7x7", 10, 10, 10, 1, 3),
	{name: "many-taps-dilated", image: []int{3, 18, 19}, slides: []problem.Slide{{Taps: 3}, {Taps: 9, Dilation: 2, Pad: 1}, {Taps: 10, Dilation: 2, Pad: 1, PadAfter: 1}}},
	{name: "empty-image", image: []int{0}, slides: []problem.Slide{{Taps: 2, Pad: 2, PadAfter: 2}}},
}

// longLines fill several vectors, or several blocks, where the pixels lie side by side.
var longLines = []geometry{
	square("long-3x3", 3, 150, 3, 1, 1),
	square("long-3x3-stride2", 5, 263, 3, 2, 1),
	square("long-valid", 4, 110, 3, 1, 0),
	{name: "long-filter", image: []int{3, 77}, slides: []problem.Slide{{Taps: 2}, {Taps: 36, Dilation: 2}}},
	square("long-2x2-stride2", 4, 128, 2, 2, 0),
	{name: "long-line", image: []int{17001}, slides: []problem.Slide{{Taps: 3, Stride: 2, Dilation: 3, Pad: 4, PadAfter: 2}}},
}

func (g geometry) positions() []int {
	var sizes []int
	for i, s := range g.slides {
		reach := (s.Taps-1)*max(s.Dilation, 1) + 1
		sizes = append(sizes, (g.image[i]+s.Pad+s.PadAfter-reach)/max(s.Stride, 1)+1+g.beyond)
	}
	return sizes
}

func images(t tensor.DType, count int, sizes []int, channels int) tensor.Layout {
	return dense(t, slices.Concat([]int{count}, sizes, []int{channels})...)
}

func tapsOf(slides []problem.Slide) []int {
	var taps []int
	for _, s := range slides {
		taps = append(taps, s.Taps)
	}
	return taps
}

// tapped returns the pixel that a tap reads for an output position, and whether
// it lies in the image, and in the image or its padding.
func tapped(slides []problem.Slide, image tensor.Layout, at, tap []int) (pixel []int, inside, inPadded bool) {
	inside, inPadded = true, true
	for i, s := range slides {
		p, size := at[i]*max(s.Stride, 1)+tap[i]*max(s.Dilation, 1)-s.Pad, image.Dim(i-len(slides)-1)
		pixel, inside, inPadded = append(pixel, p), inside && p >= 0 && p < size, inPadded && p < size+s.PadAfter
	}
	return pixel, inside, inPadded
}

// A sliding describes a Window.
type sliding struct {
	y, x, weights tensor.Layout
	slides        []problem.Slide
	op            problem.WindowOp
	epilogue      epilogue
	fill          fill
}

func (g geometry) window(op problem.WindowOp, t tensor.DType, count, channels int) sliding {
	return sliding{
		y: images(t, count, g.positions(), channels), x: images(t, count, g.image, channels),
		weights: dense(t, append(tapsOf(g.slides), channels)...), slides: g.slides, op: op,
	}
}

func (w sliding) then(e epilogue) sliding { w.epilogue = e; return w }
func (w sliding) over(f fill) sliding     { w.fill = f; return w }

func (w sliding) laid(y, x, weights style) sliding {
	w.y, w.x, w.weights = y(w.y), x(w.x), weights(w.weights)
	return w
}

func (w sliding) named(name string) testCase {
	declaredEpilogue, final, inputs := w.epilogue.resolve(w.x.DType(), w.y)
	p := problem.Window{Y: w.y, X: w.x, Slides: w.slides, Op: w.op, Epilogue: declaredEpilogue}
	if w.op == problem.WeightedSum {
		p.Weights = w.weights
	}
	return testCase{name, p, w.y.Len() * dense(f32, tapsOf(w.slides)...).Len(), func(t *trial) {
		y, x := t.output(w.y), t.input(input{layout: w.x, fill: w.fill})
		var weights *operand
		if w.op == problem.WeightedSum {
			weights = t.input(input{layout: w.weights})
		}
		ins := t.inputs(inputs)
		var args []number
		for at := range indices(y.shape[:len(y.shape)-1]) {
			for channel, value := range w.results(x, weights, at[0], at[1:]) {
				index := append(slices.Clip(at), channel)
				args = read(args, ins, index)
				y.expect(index, final.eval(args, []number{value}))
			}
		}
	}}
}

// results returns each channel's result at one position of an image.
func (w sliding) results(x, weights *operand, image int, at []int) []number {
	t := w.x.DType().Compute()
	terms := make([][]number, w.x.Dim(-1))
	var count number
	for tap := range indices(tapsOf(w.slides)) {
		pixel, inside, inPadded := tapped(w.slides, w.x, at, tap)
		if inside || inPadded && w.op == problem.MeanWithPadding {
			count.x++
		}
		from, weight := slices.Concat([]int{image}, pixel, []int{0}), slices.Concat(tap, []int{0})
		for channel := 0; inside && channel < len(terms); channel++ {
			from[len(from)-1], weight[len(weight)-1] = channel, channel
			term := x.at(from)
			if weights != nil {
				term = times(t, term, weights.at(weight))
			}
			terms[channel] = append(terms[channel], term)
		}
	}
	results := make([]number, len(terms))
	for channel := range terms {
		switch w.op {
		case problem.Largest:
			results[channel] = combined(problem.Max, t, terms[channel])
		case problem.Mean, problem.MeanWithPadding:
			results[channel] = over(t, summed(t, terms[channel]), count)
		default:
			results[channel] = summed(t, terms[channel])
		}
	}
	return results
}

var windowOps = []string{
	problem.WeightedSum: "depthwise", problem.Total: "total", problem.Largest: "largest",
	problem.Mean: "mean", problem.MeanWithPadding: "padded-mean",
}

func windowCases() []testCase {
	var cases []testCase
	for i, name := range windowOps {
		op := problem.WindowOp(i)
		for _, g := range geometries {
			cases = append(cases, g.window(op, f32, 2, 19).named(name+"-"+g.name))
		}
		for _, g := range slices.Concat(geometries[i:i+1], geometries[11:15], longLines) {
			cases = append(cases, g.window(op, f32, 1, 2).laid(channelsFirst, channelsFirst, plain).named(name+"-planar-"+g.name))
		}
		for _, t := range []tensor.DType{f16, f64, i8} {
			cases = append(cases, same3x3.window(op, t, 1, 24).named(name+"-"+t.String()),
				longLines[1].window(op, t, 1, 1).named(name+"-planar-"+t.String()))
		}
		cases = append(cases,
			square("", 5, 32, 3, 2, 1).window(op, f16, 2, 3).laid(channelsFirst, channelsFirst, plain).named(name+"-planar-chunks"),
			square("", 4, 12, 3, 1, 1).window(op, f32, 2, 3).laid(channelsFirst, channelsFirst, plain).then(biasReLU).named(name+"-planar-chunks-epilogue"),
			same3x3.window(op, f32, 2, 5).laid(channelsFirst, channelsFirst, plain).named(name+"-channels-first"),
			square("", 57, 55, 3, 2, 1).window(op, f32, 2, 67).named("large-"+name))
	}
	depthwise := same3x3.window(problem.WeightedSum, f32, 2, 19)
	for _, channels := range []int{0, 1, 3, 8, 16, 32, 65, 144} {
		cases = append(cases, same3x3.window(problem.WeightedSum, f32, 1, channels).then(biasReLU).named(label("channels", channels)))
	}
	for _, t := range []tensor.DType{bf16, u8, i32, i64, u64} {
		cases = append(cases, same3x3.window(problem.Largest, t, 1, 9).named("largest-"+t.String()))
	}
	for _, s := range styles {
		cases = append(cases, depthwise.laid(s.apply, s.apply, s.apply).named("all-"+s.name), depthwise.laid(plain, s.apply, plain).named("x-"+s.name))
	}
	for _, e := range epilogues {
		cases = append(cases, depthwise.then(e.make).named("epilogue-"+e.name))
	}
	largest := same3x3.window(problem.Largest, f32, 2, 19)
	return append(cases,
		same3x3.window(problem.WeightedSum, f32, 0, 19).named("no-images"),
		depthwise.laid(plain, repeated, func(l tensor.Layout) tensor.Layout { return scaled(l, 0, 2) }).named("zero-strides"),
		depthwise.laid(plain, plain, func(l tensor.Layout) tensor.Layout { return ordered(l, 0, 2, 0, 1) }).named("weights-channels-first"),
		same3x3.window(problem.WeightedSum, f32, 2, 83).laid(plain, func(l tensor.Layout) tensor.Layout { return scaled(l, 0, 3) }, plain).named("one-channel-for-all"),
		largest.over(shifted(-10)).named("largest-negative"),
		largest.over(rarely(math.NaN(), 30)).named("largest-nan"),
		largest.over(oneOf(math.Inf(-1))).named("largest-infinite"),
		square("", 41, 43, 3, 1, 1).window(problem.WeightedSum, f32, 1, 96).then(alphaBeta).named("large-in-place"))
}
