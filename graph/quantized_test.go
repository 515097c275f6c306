package graph_test

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

const i8, u8 = tensor.Int8, tensor.Uint8

// A grid is how a tensor is quantised. Scales are powers of two, so that floats are exact too.
type grid struct {
	dtype tensor.DType
	scale float32
	zero  int
}

func (s sketch) converted(dtype tensor.DType, from tensor.Tensor) graph.Ref {
	to := tensor.New(dtype, from.Shape()...)
	if err := tensile.Copy(nil, to, from); err != nil {
		panic(err)
	}
	return s.Constant(to)
}

func (s sketch) zero(g grid) graph.Ref { return s.converted(g.dtype, tensor.Scalar(int32(g.zero))) }

// levels adds a constant that ranges over the low bits of a type.
func (s sketch) levels(dtype tensor.DType, bits int, shape ...int) graph.Ref {
	data := make([]int32, tensor.Dense(dtype, shape...).Len())
	for i := range data {
		data[i] = s.random.Int32N(1<<bits) - 1<<(bits-1)
	}
	return s.converted(dtype, tensor.From(data).Reshape(shape...))
}

func (s sketch) scales(count int, largest float64) graph.Ref {
	data := make([]float32, count)
	for i := range data {
		data[i] = float32(math.Ldexp(largest, -i%3))
	}
	return s.Constant(tensor.From(data))
}

func (s sketch) quantize(x graph.Ref, g grid) graph.Ref {
	return s.op("QuantizeLinear", x, s.float(g.scale), s.zero(g))
}

func (s sketch) qdq(x graph.Ref, g grid) graph.Ref {
	return s.op("DequantizeLinear", s.quantize(x, g), s.float(g.scale), s.zero(g))
}

// qWeights adds weights with a scale for each position along an axis, and zero points if they are unsigned.
func (s sketch) qWeights(dtype tensor.DType, axis int, shape ...int) graph.Ref {
	var zero graph.Ref
	if dtype == u8 {
		zero = s.levels(u8, 8, shape[axis])
	}
	return s.Op("DequantizeLinear", graph.Attrs{"axis": axis}, s.levels(dtype, 8, shape...), s.scales(shape[axis], 0x1p-9), zero)
}

// qConv is a convolution with a bias, of an input whose scale is 1/64.
func (s sketch) qConv(x graph.Ref, dtype tensor.DType, attrs graph.Attrs, shape ...int) graph.Ref {
	bias := s.Op("DequantizeLinear", graph.Attrs{"axis": 0}, s.levels(tensor.Int32, 14, shape[0]), s.scales(shape[0], 0x1p-15))
	return s.Op("Conv", attrs, x, s.qWeights(dtype, 0, shape...), bias)
}

func fine(dtype tensor.DType, zero int) grid { return grid{dtype, 0x1p-6, zero} }

// pixels is an input that lies channels-last.
func (s sketch) pixels(channels int) graph.Ref {
	return s.transpose(s.floats("x", -1, 5, 6, channels), 0, 3, 1, 2)
}

var (
	padding = []int{1, 1, 1, 1}
	square  = []int{3, 3}
)

func (s sketch) residualBlock(g grid, weights tensor.DType) refs {
	x := s.qdq(s.pixels(20), g)
	y := s.qdq(s.op("Relu", s.qConv(x, weights, graph.Attrs{"pads": padding}, 7, 20, 3, 3)), g)
	y = s.qdq(s.qConv(y, weights, nil, 20, 7, 1, 1), grid{g.dtype, 0x1p-7, 100})
	y = s.qdq(s.op("Relu", s.op("Add", y, x)), g)
	return refs{s.transpose(y, 0, 2, 3, 1)}
}

var quantizedCases = []struct {
	title, steps string
	build        func(s sketch) refs
}{
	{"unsigned", "map conv conv", func(s sketch) refs { return s.residualBlock(fine(u8, 0), i8) }},
	{"signed", "map conv conv", func(s sketch) refs { return s.residualBlock(fine(i8, -128), i8) }},
	{"symmetric", "map conv conv", func(s sketch) refs { return s.residualBlock(fine(i8, 0), i8) }},
	{"zero points everywhere", "", func(s sketch) refs { return s.residualBlock(fine(u8, 77), u8) }},
	{"depthwise and pooling", "map conv pool conv", func(s sketch) refs {
		g := fine(u8, 0)
		x := s.qConv(s.qdq(s.pixels(19), g), i8, graph.Attrs{"pads": padding, "group": 19}, 19, 1, 3, 3)
		x = s.qdq(s.op("Clip", x, s.float(0), s.float(0.25)), g)
		x = s.qdq(s.Op("MaxPool", graph.Attrs{"kernel_shape": square, "pads": padding}, x), g)
		return refs{s.transpose(s.qdq(s.Op("AveragePool", graph.Attrs{"kernel_shape": []int{2, 2}}, x), g), 0, 2, 3, 1)}
	}},
	{"groups, and uneven padding", "", func(s sketch) refs {
		x, attrs := s.qdq(s.pixels(6), fine(i8, 9)), graph.Attrs{"pads": []int{0, 2, 1, 0}, "strides": []int{2, 1}, "group": 2}
		average := s.Op("AveragePool", graph.Attrs{"kernel_shape": []int{2, 2}, "pads": padding, "count_include_pad": 1}, x)
		return refs{s.qConv(x, u8, attrs, 4, 3, 2, 3), s.qConv(x, u8, graph.Attrs{"pads": padding, "group": 6}, 12, 1, 3, 3), average}
	}},
	{"Gemm", "map matmul", func(s sketch) refs {
		x := s.op("Flatten", s.qdq(s.floats("x", -1, 7, 5), fine(u8, 128)))
		return refs{s.qdq(s.Op("Gemm", graph.Attrs{"transB": 1}, x, s.qWeights(i8, 0, 18, 35), s.qWeights(i8, 0, 18)), fine(u8, 99))}
	}},
	{"two activations", "", func(s sketch) refs {
		return refs{s.op("MatMul", s.qdq(s.floats("x", -1, -1, 9), fine(u8, 100)), s.qdq(s.floats("y", -1, 9, 17), fine(i8, -3)))}
	}},
	{"dynamic", "", func(s sketch) refs {
		x := s.OpN("DynamicQuantizeLinear", 3, nil, s.floats("x", -1, 2, 14, 33))
		return refs{
			s.op("MatMulInteger", x[0], s.levels(i8, 8, 33, 21), x[2]),
			s.op("MatMulInteger", x[0], s.levels(u8, 8, 33, 21), x[2], s.levels(u8, 8, 21)),
			s.Op("ConvInteger", graph.Attrs{"pads": padding}, x[0], s.levels(u8, 8, 5, 2, 3, 3), x[2], s.zero(fine(u8, 5))),
		}
	}},
}

// The unoptimised program multiplies floats, or centred int32, as ONNX defines it.
func TestQuantizedModelsMultiplyBytes(t *testing.T) {
	for _, c := range quantizedCases {
		t.Run(c.title, func(t *testing.T) {
			s := newSketch()
			model := s.gives(c.build(s)...)
			plain := mustCompile(t, model, hipgo.Host(), graph.WithoutOptimization())
			in := seededInputs(plain, nil)
			want := mustRun(t, plain, in)
			onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
				if dev.Target().IsGPU() && testing.Short() && c.title != "unsigned" {
					t.Skip("the simulator compiles slowly")
				}
				var dump strings.Builder
				p := mustCompile(t, model, dev, graph.WithDump(&dump))
				wantAlike(t, mustRun(t, p, in), want, 0)
				wantProductsOfBytes(t, dump.String())
				if c.steps != "" {
					wantSteps(t, p, c.steps)
				}
			})
		})
	}
}

func wantProductsOfBytes(t *testing.T, dump string) {
	t.Helper()
	types := map[string]string{}
	for line := range strings.Lines(dump[strings.LastIndex(dump, "# after"):]) {
		result, instruction, _ := strings.Cut(line, " = ")
		name, dtype, _ := strings.Cut(result, " ")
		types[name] = dtype
		if strings.HasPrefix(instruction, "conv") || strings.HasPrefix(instruction, "matmul") || strings.HasPrefix(instruction, "pool") {
			if first := strings.Fields(instruction[strings.Index(instruction, "%"):])[0]; !strings.Contains(types[first], "int8[") {
				t.Errorf("this reads %s: %s", types[first], line)
			}
		}
	}
}

// randomQuantized chains layers whose grids, weights and windows are drawn at random.
func (s sketch) randomQuantized() refs {
	draw, sign := s.random.IntN, func() tensor.DType { return []tensor.DType{i8, u8}[s.random.IntN(2)] }
	newGrid := func() grid { return fine(sign(), []int{0, 0, -128, 3, 100}[draw(5)]) }
	channels, g := 8+2*draw(6), newGrid()
	x := s.qdq(s.pixels(channels), g)
	outputs, earlier := refs{}, x
	for range 5 {
		switch draw(8) {
		case 0, 1, 2:
			groups := []int{1, 1, 2, channels}[draw(4)]
			before := draw(3)
			attrs := graph.Attrs{"group": groups, "pads": []int{before, 1, 2 - before, 1}}
			x = s.qConv(x, sign(), attrs, channels, channels/groups, 3, 3)
		case 3:
			x = s.op("Slice", s.op("MatMul", x, s.qWeights(sign(), 1, 6, 12)), s.ints(2), s.ints(8), s.ints(3))
		case 4:
			x = s.op([]string{"Add", "Sub", "Max", "Mul"}[draw(4)], x, earlier)
		case 5:
			x = s.Op("MaxPool", graph.Attrs{"kernel_shape": square, "pads": padding}, x)
		case 6:
			x = s.Op("AveragePool", graph.Attrs{"kernel_shape": []int{2, 2}, "pads": []int{0, 1, 1, 0}, "count_include_pad": draw(2)}, x)
		default:
			x = s.op("Slice", s.concat(1, x, earlier), s.ints(1), s.ints(int64(channels)+1), s.ints(1))
		}
		if draw(2) == 0 {
			x = s.op("Relu", x)
		}
		if draw(2) == 0 {
			g = newGrid()
		}
		if x = s.qdq(x, g); draw(3) == 0 {
			earlier = x
		} else if draw(4) == 0 {
			outputs = append(outputs, s.op("Neg", x))
		}
	}
	return append(outputs, x)
}

func TestRandomQuantizedModels(t *testing.T) {
	trials := 200
	if testing.Short() {
		trials = 12
	}
	for seed := range trials {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := newSketch()
			s.random = rand.New(rand.NewPCG(uint64(seed), 8))
			model := s.gives(s.randomQuantized()...)
			plain := mustCompile(t, model, hipgo.Host(), graph.WithoutOptimization())
			in := seededInputs(plain, nil)
			wantAlike(t, mustRun(t, mustCompile(t, model, hipgo.Host(), graph.WithDump(io.Discard)), in), mustRun(t, plain, in), 0)
		})
	}
}

// Sums of so many terms could wrap, and so could a bias that is near the end of int32.
func TestQuantizedSumsDoNotWrap(t *testing.T) {
	for _, c := range []struct{ depth, bias int }{{1 << 17, 0}, {1 << 10, math.MinInt32}} {
		s := newSketch()
		filled := func(level graph.Ref, shape ...int64) graph.Ref { return s.op("Expand", level, s.ints(shape...)) }
		x := s.op("DequantizeLinear", filled(s.Input("x", u8), 1, int64(c.depth)), s.float(1))
		w := s.op("DequantizeLinear", filled(s.zero(fine(i8, -128)), int64(c.depth), 1), s.float(1))
		p := mustCompile(t, s.gives(s.op("Add", s.op("MatMul", x, w), s.float(float32(c.bias)))), hipgo.Host())
		got := numbersOf(t, mustRun(t, p, graph.Values{"x": tensor.Scalar(uint8(192))})["y0"])[0]
		if want := -192*128*float64(c.depth) + float64(c.bias); got != want {
			t.Errorf("%+v: got %v, want %v", c, got, want)
		}
	}
}

func init() {
	x := func(s sketch, g grid) graph.Ref { return s.qdq(s.floats("x", 2, 3), g) }
	product := func(s sketch, g grid, axis int) graph.Ref {
		return s.op("MatMul", x(s, g), s.qWeights(i8, axis, 3, 32))
	}
	passCases["unsigned"] = []passCase{
		{"moves signed levels up", func(s sketch) refs { return refs{x(s, fine(i8, -128))} }},
		{"keeps a zero point of 0", func(s sketch) refs { return refs{x(s, fine(i8, 0))} }},
	}
	pool := func(s sketch, scale float32) refs {
		return refs{s.Op("MaxPool", graph.Attrs{"kernel_shape": []int{2}}, s.qdq(s.floats("x", 1, 2, 4), grid{u8, scale, 9}))}
	}
	passCases["dequantisation"] = []passCase{
		{"pools bytes", func(s sketch) refs { return pool(s, 0.125) }},
		{"joins bytes", func(s sketch) refs {
			return refs{s.concat(0, x(s, fine(u8, 1)), s.qdq(s.floats("y", 1, 3), fine(u8, 1)))}
		}},
		{"keeps a negative scale, which turns the order", func(s sketch) refs { return pool(s, -0.125) }},
		{"keeps parts whose zero points differ", func(s sketch) refs {
			return refs{s.concat(0, x(s, fine(u8, 1)), s.qdq(s.floats("y", 1, 3), fine(u8, 2)))}
		}},
	}
	passCases["integer products"] = []passCase{
		{"scales the sums", func(s sketch) refs { return refs{s.op("Add", product(s, fine(u8, 64), 1), s.float(0.5))} }},
		{"keeps scales that vary along the sum", func(s sketch) refs { return refs{product(s, fine(u8, 64), 0)} }},
	}
	passCases["requantisation"] = []passCase{
		{"divides the scales", func(s sketch) refs {
			return refs{s.quantize(s.op("Relu", s.op("Add", x(s, fine(u8, 64)), s.float(0.5))), grid{u8, 0.25, 0})}
		}},
		{"cancels", func(s sketch) refs { return refs{s.quantize(x(s, fine(u8, 64)), fine(u8, 64))} }},
		{"keeps the division of floats", func(s sketch) refs { return refs{s.quantize(s.op("Exp", x(s, fine(u8, 64))), fine(u8, 0))} }},
	}
	passCases["zero points"] = []passCase{
		{"corrects the sums", func(s sketch) refs { return refs{product(s, fine(u8, 64), 1)} }},
		{"keeps a product of int32", func(s sketch) refs {
			return refs{s.op("MatMul", s.cast(s.floats("x", 2, 3), tensor.Int32), s.levels(tensor.Int32, 8, 3, 2))}
		}},
	}
}
