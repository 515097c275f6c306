package dnn

import (
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/dnn/internal/conv"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

var (
	convDirections = []ConvDirection{ConvForward, ConvBackwardData, ConvBackwardWeights}
	convTypes      = []tensor.DType{f32, tensor.Float16, tensor.BFloat16}
)

func simulated(dev *hipgo.Device) bool { return dev.Target().Features.Has(hipgo.Simulated) }

type arrangement func(t tensor.DType, shape ...int) tensor.Layout

func (b bench) anyArrangement(t tensor.DType, shape ...int) tensor.Layout {
	return retyped(b.layout(shape...), t)
}

// complete fills in d's defaults and its layouts, given the shapes of X and W.
func (b bench) complete(d ConvDesc, t tensor.DType, arrange arrangement, x, w []int) ConvDesc {
	axes := len(x) - 2
	for _, list := range []*[]int{&d.Stride, &d.Dilation} {
		if *list == nil {
			*list = ones(axes)
		}
	}
	if d.Groups = max(d.Groups, 1); d.Pad == nil {
		d.Pad = make([]int, axes)
	}
	d.X, d.W = arrange(t, x...), arrange(t, w...)
	shape, err := d.OutputShape()
	check(b, err)
	d.Y = arrange(t, shape...)
	return d
}

// randomConv returns, in turn, the kinds of convolution that some solver is special to.
func randomConv(b bench, trial int) ConvDesc {
	axes := 1 + b.IntN(2)
	if trial%6 < 3 && b.IntN(3) == 0 {
		axes = 3
	}
	in, out, taps := pick(b, 1, 3, 8), pick(b, 1, 5, 18), b.list(axes, 1, 2, 3)
	d := ConvDesc{
		Groups: pick(b, 1, 1, 2, 3, 4), Stride: b.list(axes, 1, 1, 2, 3), Dilation: b.list(axes, 1, 1, 2),
		Pad: b.list(axes, 0, 1, 3), PadAfter: b.list(axes, 0, 1, 2),
		Direction: convDirections[trial/6%3], Transposed: b.IntN(4) == 0,
	}
	d.PackedW = d.Direction != ConvBackwardWeights && b.IntN(2) == 0
	switch trial % 6 {
	case 1:
		in, out, d.Groups = 1, pick(b, 1, 1, 2), pick(b, 1, 7, 19)
	case 2:
		taps, d.Pad, d.PadAfter = ones(axes), b.list(axes, 0), b.list(axes, 0)
	case 3:
		taps, d.Stride, d.Dilation = b.list(axes, 3, 3, 3, 1), ones(axes), ones(axes)
	case 4:
		taps, out = b.list(axes, 2, 5, 8), pick(b, 1, 5)
	case 5:
		in, out, d.Groups = pick(b, 1, 3), pick(b, 2, 4, 19), 1
	}
	x := []int{pick(b, 1, 2), in * d.Groups}
	if d.Transposed {
		x[1], d.OutputPad = out*d.Groups, b.list(axes, 0, 0, 1, 2)
	}
	for i := range axes {
		least := (taps[i]-1)*d.Dilation[i] + 1 - d.Pad[i] - d.PadAfter[i]
		if d.Transposed {
			least = 2 - least
		}
		x = append(x, max(least, 1)+b.IntN([]int{40, 10, 3}[axes-1]))
	}
	t := pick(b, f32, f32, f32, tensor.Float16, tensor.BFloat16, tensor.Float64)
	return b.complete(d, t, pick(b, tensor.Dense, ChannelsLast, b.anyArrangement), x, append([]int{out * d.Groups, in}, taps...))
}

// A coverage counts the runs of each solver, in each direction.
type coverage map[string]int

// all runs every solver that applies to d.
func (c coverage) all(b bench, d ConvDesc, fused bool) {
	b.Helper()
	trial := newConvTrial(b, d, fused)
	solvers, err := ConvSolvers(b.dev, trial.desc)
	check(b, err)
	for _, s := range solvers {
		if plan := trial.run(b, s.Name); plan.Workspace() != s.Workspace || plan.Solver() != s.Name {
			b.Errorf("%+v was planned as %s, with %d bytes of workspace", s, plan.Solver(), plan.Workspace())
		}
		c[s.Name+" "+d.Direction.String()]++
	}
}

func (c coverage) check(b bench) {
	for _, solver := range conv.Solvers {
		for _, direction := range convDirections {
			if name := solver.Name + " " + direction.String(); c[name] == 0 {
				b.Errorf("%s never ran", name)
			}
		}
	}
}

func TestEverySolverMatchesTheDefinition(t *testing.T) {
	eachDevice(t, func(b bench) {
		trials := b.trials(144, 0)
		if b.dev.Target().IsGPU() {
			if trials = 72; testing.Short() || simulated(b.dev) {
				b.Skip("nearly every step compiles a kernel; TestSolversInPairs takes a sample")
			}
		}
		ran := coverage{}
		for trial := range trials {
			ran.all(b, randomConv(b, trial), b.IntN(2) == 0)
		}
		ran.check(b)
	})
}

// examples has a small convolution for each solver, which takes few distinct kernels.
var examples = map[string]struct {
	desc ConvDesc
	x, w []int
}{
	"depthwise":     {ConvDesc{Groups: 8}, []int{2, 8, 5, 6}, []int{8, 1, 3, 3}},
	"1x1-gemm":      {ConvDesc{}, []int{1, 16, 4, 6}, []int{8, 16, 1, 1}},
	"direct":        {ConvDesc{}, []int{2, 3, 6, 7}, []int{4, 3, 2, 3}},
	"winograd-4x4":  {ConvDesc{Pad: []int{1, 1}}, []int{2, 8, 7, 6}, []int{8, 8, 3, 3}},
	"winograd-2x2":  {ConvDesc{Pad: []int{1, 0}}, []int{2, 8, 5, 6}, []int{8, 8, 3, 3}},
	"implicit-gemm": {ConvDesc{Pad: []int{1, 2}, Dilation: []int{1, 2}}, []int{2, 8, 5, 6}, []int{16, 8, 2, 3}},
	"aligned-gemm":  {ConvDesc{Stride: []int{1, 2}, Pad: []int{0, 2}}, []int{2, 3, 5, 9}, []int{8, 3, 2, 5}},
	"im2col-gemm":   {ConvDesc{Stride: []int{2}}, []int{2, 8, 11}, []int{8, 8, 3}},
	"fft":           {ConvDesc{}, []int{2, 2, 9}, []int{2, 2, 5}},
	"naive":         {ConvDesc{Stride: []int{2}}, []int{2, 3, 8}, []int{5, 3, 2}},
}

// Each solver runs in each direction, and the types and layouts rotate, so that every
// pair of two of the four comes up. Under -short the simulator's two widths share a third of that.
func TestSolversInPairs(t *testing.T) {
	eachDevice(t, func(b bench) {
		for i, solver := range conv.Solvers {
			example, ok := examples[solver.Name]
			if !ok {
				b.Fatalf("%s has no example", solver.Name)
			}
			for j, direction := range convDirections {
				if testing.Short() && simulated(b.dev) && (j != i%3 || i%2 != b.dev.Target().WarpSize/64) {
					continue
				}
				d := example.desc
				d.Direction, d.PackedW = direction, direction == ConvForward && i < 3
				arrange := []arrangement{ChannelsLast, tensor.Dense}[(i+j+i/3)%2]
				trial := newConvTrial(b, b.complete(d, convTypes[(i/3+j)%3], arrange, example.x, example.w), i%4 == j)
				trial.again = true
				trial.run(b, solver.Name)
			}
		}
	})
}

// eachCPU is eachDevice, for what is decided above the kernels.
func eachCPU(t *testing.T, test func(b bench)) {
	eachDevice(t, func(b bench) {
		if simulated(b.dev) || b.dev.Target().IsGPU() && testing.Short() {
			b.Skip("it would compile many kernels")
		}
		test(b)
	})
}

// A wide filter is kept only as a matrix's panels, from which Winograd's forms must come.
func TestWinogradOfPanels(t *testing.T) {
	eachCPU(t, func(b bench) {
		for i, direction := range []ConvDirection{ConvForward, ConvBackwardData} {
			d := ConvDesc{Pad: []int{1, 1}, Groups: 2, Direction: direction, PackedW: true}
			trial := newConvTrial(b, b.complete(d, f32, ChannelsLast, []int{1, 2 * 65, 3, 5}, []int{2 * 67, 65, 3, 3}), false)
			trial.run(b, []string{"winograd-4x4", "winograd-2x2"}[i])
		}
	})
}

// These are long enough to be cut into bands, some of which lie wholly in the padding.
func TestBands(t *testing.T) {
	eachCPU(t, func(b bench) {
		for _, c := range []struct {
			desc ConvDesc
			x, w []int
		}{
			{ConvDesc{Pad: []int{1, 1}}, []int{2, 2, 61, 45}, []int{2, 2, 3, 3}},
			{ConvDesc{Pad: []int{1, 1}}, []int{30, 3, 9, 10}, []int{2, 3, 3, 3}},
			{ConvDesc{Pad: []int{700}}, []int{1, 2, 900}, []int{3, 2, 3}},
			{ConvDesc{Pad: []int{2, 1}, Stride: []int{2, 3}, Groups: 3}, []int{2, 3, 70, 60}, []int{3, 1, 3, 2}},
		} {
			for _, c.desc.Direction = range convDirections {
				trial := newConvTrial(b, b.complete(c.desc, f32, ChannelsLast, c.x, c.w), true)
				target := b.dev.Target()
				target.L2, target.Units = 4096, 1
				p, err := trial.desc.problem(target, tensile.Option{})
				check(b, err)
				for _, solver := range conv.Ranked(p) {
					recipe, err := solver.Recipe(p)
					check(b, err)
					trial.plan, err = recipe.Plan(b.dev)
					check(b, err)
					trial.run(b, solver.Name)
				}
			}
		}
	})
}

func TestBackwardBias(t *testing.T) {
	eachDevice(t, func(b bench) {
		for trial := range b.trials(12, 1) {
			d := randomConv(b, trial)
			d.Direction, d.PackedW = ConvBackwardBias, false
			newConvTrial(b, d, trial%2 == 1).run(b, "")
		}
	})
}

func TestConvOfBytes(t *testing.T) {
	eachCPU(t, func(b bench) {
		for trial := range 6 {
			d := randomConv(b, trial)
			d.X, d.W, d.Y = retyped(d.X, tensor.Int8), retyped(d.W, tensor.Int8), retyped(d.Y, tensor.Int32)
			coverage{}.all(b, d, true)
		}
	})
}

// The loss is Σ DY·Y, so moving one element of X or W changes it by that element's gradient.
func TestConvGradientsByFiniteDifferences(t *testing.T) {
	eachCPU(t, func(b bench) {
		for trial := range b.trials(6, 1) {
			d := randomConv(b, trial)
			d.X, d.W, d.Y = retyped(d.X, tensor.Float64), retyped(d.W, tensor.Float64), retyped(d.Y, tensor.Float64)
			x, w, dy := b.small(d.X), b.small(d.W), b.small(d.Y)
			compute := func(direction ConvDirection) array {
				d.Direction, d.PackedW = direction, false
				plan, err := NewConv(b.dev, d)
				check(b, err)
				args := ConvArgs{X: b.typed(x, tensor.Float64), W: b.typed(w, tensor.Float64), DY: b.typed(dy, tensor.Float64)}
				args.Y, args.DX, args.DW = args.DY, args.X, args.W
				check(b, runConv(plan, b.h, &args))
				return b.fetch([]tensor.Tensor{args.Y, args.DX, args.DW}[direction])
			}
			loss := func() (sum float64) {
				y := compute(ConvForward)
				for index := range indices(y.Shape()) {
					sum += y.at(index) * dy.at(index)
				}
				return sum
			}
			for i, varied := range []array{x, w} {
				gradient, index := compute(ConvBackwardData+ConvDirection(i)), varied.Shape()
				for range 3 {
					for axis := range index {
						index[axis] = b.IntN(varied.Dim(axis))
					}
					const step = 0.25
					before := loss()
					varied.memory[varied.offset(index)] += step
					if slope := (loss() - before) / step; !(math.Abs(slope-gradient.at(index)) < 1e-6) {
						b.Fatalf("gradient %d at %v is %v, and the slope %v\n%+v", i, index, gradient.at(index), slope, d)
					}
				}
			}
		}
	})
}

func TestConvOfNothing(t *testing.T) {
	eachCPU(t, func(b bench) {
		for _, shapes := range [][2][]int{
			{{0, 2, 5}, {3, 2, 3}}, // no images
			{{1, 0, 5}, {3, 0, 3}}, // no channels in
			{{1, 2, 5}, {0, 2, 3}}, // none out
			{{1, 2, 0}, {3, 2, 3}}, // only padding
		} {
			for direction := range ConvBackwardBias + 1 {
				d := ConvDesc{Pad: []int{2}, Direction: direction, PackedW: direction == ConvForward}
				coverage{}.all(b, b.complete(d, f32, tensor.Dense, shapes[0], shapes[1]), true)
			}
		}
	})
}

// F(2,3) adds 1 to 2²⁵ on the way, which loses it. That is the method, so a caller can rule it out.
func TestWinogradRoundsDifferently(t *testing.T) {
	eachDevice(t, func(b bench) {
		x, w := b.upload(tensor.Dense(f32, 1, 1, 4), []float32{1, 1, 1 << 25, 1}), b.upload(tensor.Dense(f32, 1, 1, 3), []float32{1, 0, 0})
		for want, d := range []ConvDesc{{Solver: "winograd-2x2"}, {Exact: true}} {
			y := b.upload(tensor.Dense(f32, 1, 1, 2), []float32{7, 7})
			d.X, d.W, d.Y = x.Layout, w.Layout, y.Layout
			plan, err := NewConv(b.dev, d)
			check(b, err)
			check(b, plan.Forward(b.h, ConvArgs{X: x.Tensor, W: w.Tensor, Y: y.Tensor}))
			b.expect(d, y, 0, func([]int) float64 { return float64(want) })
		}
		d := b.complete(ConvDesc{Exact: true, Pad: []int{1, 1}}, f32, ChannelsLast, []int{8, 128, 28, 28}, []int{128, 128, 3, 3})
		solvers, err := ConvSolvers(b.dev, d)
		check(b, err)
		if slices.ContainsFunc(solvers, func(s ConvSolver) bool { return !s.Exact }) {
			b.Errorf("Exact allowed %v", solvers)
		}
	})
}
