package dnn

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

const testEpsilon = 0.01

// normalised is the oracle of every norm. It views X under a shape, the statistics and
// the parameters under theirs, and takes any statistics that it is not given.
func normalised(in grids, shape, statistics, parameters []int, centred bool, mean, variance *grid) grids {
	x := in["X"].as(shape...)
	if mean == nil {
		centre := func(row []float64) float64 {
			if centred {
				return meanOf(row)
			}
			return 0
		}
		mean, variance = x.fold(statistics, centre), x.fold(statistics, func(row []float64) float64 {
			m := centre(row)
			return sumOf(row, func(v float64) float64 { return (v - m) * (v - m) }) / float64(len(row))
		})
	}
	invStdDev := tabulate(statistics, func(i []int) float64 { return 1 / math.Sqrt(variance.at(i)+testEpsilon) })
	scale, bias := in["Scale"].as(parameters...), in["Bias"].as(parameters...)
	y := tabulate(shape, func(i []int) float64 { return (x.at(i)-mean.at(i))*invStdDev.at(i)*scale.or(i, 1) + bias.or(i, 0) })
	return grids{"Y": y, "Mean": mean, "InvStdDev": invStdDev, "variance": variance}
}

func TestLayerNorm(t *testing.T) {
	runCases(t, 1, inEachStyle(6, func(i int, s style) primitiveCase {
		shape := []int{3, 4, 19}
		d := LayerNormDesc{X: s.of(shape...), Y: s.of(shape...), Axis: 2 - i%3, Epsilon: testEpsilon, RMS: i%2 == 1}
		statistics := append(slices.Clone(shape[:d.Axis]), ones(3-d.Axis)...)
		if i < 4 {
			d.Scale, d.InvStdDev = s.wide(shape[d.Axis:]...), s.wide(statistics...)
		}
		if i < 2 || i == 4 {
			d.Bias, d.Mean = s.wide(shape[d.Axis:]...), s.wide(statistics...)
		}
		return newCase(fmt.Sprint(i), NewLayerNorm, d, LayerNormArgs{}, func(in grids) grids {
			return normalised(in, shape, statistics, shape[d.Axis:], !d.RMS, nil, nil)
		})
	}))
}

func TestGroupNorm(t *testing.T) {
	runCases(t, 1, inEachStyle(4, func(i int, s style) primitiveCase {
		d := GroupNormDesc{X: s.of(2, 6, 3, 7), Y: s.of(2, 6, 3, 7), Groups: []int{2, 0, 1, 3}[i], Epsilon: testEpsilon}
		groups := cmp.Or(d.Groups, 6)
		if i < 3 {
			d.Scale, d.Bias = s.wide(6), s.wide(6)
		}
		if i < 2 {
			d.Mean, d.InvStdDev = s.wide(2, groups), s.wide(2, groups)
		}
		return newCase(fmt.Sprint(d.Groups, "-groups"), NewGroupNorm, d, GroupNormArgs{}, func(in grids) grids {
			return normalised(in, []int{2, groups, 6 / groups, 21}, []int{2, groups, 1, 1}, []int{groups, 6 / groups, 1}, true, nil, nil)
		})
	}))
}

func TestGroupNormEpilogue(t *testing.T) {
	x, shift := tensor.From([]float32{0, 2, 10, 30}, 1, 4, 1), tensor.From([]float32{10, 20, 30, 40}, 4, 1)
	d := GroupNormDesc{X: x.Layout, Y: x.Layout, Groups: 2}
	d.Epilogue = problem.Epilogue{Value: expr.Add(expr.Result(0, f32), expr.Arg(0, f32)), Inputs: []problem.Input{{Layout: shift.Layout}}}
	plan, err := NewGroupNorm(nil, d)
	check(t, err)
	check(t, plan.Forward(nil, GroupNormArgs{X: x, Y: x, Epilogue: []tensile.Arg{tensile.Memory(shift.Span())}}))
	if got, _ := tensor.Data[float32](x); !slices.Equal(got, []float32{9, 21, 29, 41}) {
		t.Errorf("got %v", got)
	}
	wantError(t, plan.Backward(nil, GroupNormArgs{}), ErrInvalid, "groupnorm backward: the description: invalid argument: a plan with a prologue or an epilogue has no gradient")
}

// batchNormVariant returns one of seven descriptions, with its oracle.
func batchNormVariant(i int, s style) (BatchNormDesc, func(grids) grids) {
	shape := [][]int{{3, 18, 2, 3}, {4, 3, 5, 7}, {3, 4, 2, 3, 4}, {9, 17}}[i%4]
	d := BatchNormDesc{X: s.of(shape...), Y: s.of(shape...), PerActivation: i%3 == 2, Training: i != 1 && i != 5, Epsilon: testEpsilon, Momentum: 0.25}
	statistics, l := append([]int{shape[1]}, ones(len(shape)-2)...), s.wide(shape[1])
	if d.PerActivation {
		statistics, l = shape[1:], s.wide(shape[1:]...)
	}
	if i != 3 {
		d.Scale, d.Bias = l, l
	}
	if i != 4 {
		d.RunningMean, d.RunningVariance = l, l
	}
	if i == 0 || i == 2 {
		d.Mean, d.InvStdDev = l, l
	}
	return d, func(in grids) grids {
		mean, variance := in["RunningMean"].as(statistics...), in["RunningVariance"].as(statistics...)
		if !d.Training {
			return normalised(in, shape, statistics, statistics, true, mean, variance)
		}
		out, n := normalised(in, shape, statistics, statistics, true, nil, nil), float64(d.X.Len()/l.Len())
		out["RunningMean"] = tabulate(statistics, func(i []int) float64 { return 0.75*mean.or(i, 0) + 0.25*out["Mean"].at(i) })
		out["RunningVariance"] = tabulate(statistics, func(i []int) float64 { return 0.75*variance.or(i, 0) + 0.25*out["variance"].at(i)*n/(n-1) })
		return out
	}
}

func TestBatchNorm(t *testing.T) {
	runCases(t, 2, inEachStyle(7, func(i int, s style) primitiveCase {
		d, oracle := batchNormVariant(i, s)
		return newCase(fmt.Sprint(i), NewBatchNorm, d, BatchNormArgs{}, oracle)
	}))
}

func TestBatchNormVarianceDoesNotCancel(t *testing.T) {
	eachDevice(t, func(b bench) {
		train := func(values ...float64) (y []float64, mean, variance float64) {
			x, one := b.put(tensor.Dense(f32, len(values), 1), &grid{data: values}), tensor.Dense(f32, 1)
			args := BatchNormArgs{X: x, Y: x, RunningMean: b.put(one, newGrid(1)), RunningVariance: b.put(one, newGrid(1))}
			plan, err := NewBatchNorm(b.dev, BatchNormDesc{X: x.Layout, Y: x.Layout, Training: true, Epsilon: 1e-5, RunningMean: one, RunningVariance: one, Momentum: 1})
			check(b, err)
			check(b, plan.Forward(b.h, args))
			n := float64(len(values))
			return b.get(x), b.get(args.RunningMean)[0], b.get(args.RunningVariance)[0] * (n - 1) / n
		}
		near := func(got, want float64) bool { return agrees(got, want, 1e-5) }
		y, mean, variance := train(9999, 10000, 10001, 10002)
		if mean != 10000.5 || !near(variance, 1.25) || !slices.EqualFunc(y, []float64{-1.34164, -0.44721, 0.44721, 1.34164}, near) {
			b.Errorf("a large mean: got %v, mean %v, variance %v", y, mean, variance)
		}
		// However the mean of equal values is rounded, the result lies within one deviation.
		y, _, variance = train(slices.Repeat([]float64{777.7}, 64)...)
		if !(variance >= 0 && slices.Max(y) <= 1 && slices.Min(y) >= -1) {
			b.Errorf("equal values: got %v, variance %v", y, variance)
		}
	})
}

// Past the size of a cache, the variance is taken about the mean of a sample. Here
// the mean is large, and the sample lies as far from it as can be.
func TestBatchNormOfLargeImages(t *testing.T) {
	eachDevice(t, func(b bench) {
		if b.dev.Target().Features.Has(hipgo.Simulated) && testing.Short() {
			b.Skip("too slow")
		}
		const images, channels, outlier = 16, 4, 16
		pixels := (b.dev.Target().L2/f32.Size()/images/channels + 2) &^ 1
		for _, lay := range []func(tensor.DType, ...int) tensor.Layout{tensor.Dense, ChannelsLast} {
			values := newGrid(images, channels, pixels)
			for i := range values.data {
				if values.data[i] = 9999 + float64(i%2*2); i < channels*pixels {
					values.data[i] += outlier
				}
			}
			x, each := b.put(lay(f32, values.shape...), values), tensor.Dense(f32, channels)
			args := BatchNormArgs{X: x, Y: x, Mean: b.put(each, newGrid(channels)), InvStdDev: b.put(each, newGrid(channels))}
			plan, err := NewBatchNorm(b.dev, BatchNormDesc{X: x.Layout, Y: x.Layout, Training: true, Mean: each, InvStdDev: each})
			check(b, err)
			check(b, plan.Forward(b.h, args))
			// The mean is 10001, and the variance 1 + 15.
			mean, invStdDev, y := b.get(args.Mean)[channels-1], b.get(args.InvStdDev)[channels-1], b.get(x)
			if !agrees(mean, 10001, 2e-7) || !agrees(invStdDev, 0.25, 1e-5) || !agrees(y[0], 3.5, 2e-4) {
				b.Errorf("%v: the mean is %v, the inverse deviation %v, and the first result %v", x.Layout, mean, invStdDev, y[0])
			}
		}
	})
}

func TestNormsRefuse(t *testing.T) {
	x, channels := tensor.Dense(f32, 2, 6, 5), tensor.Dense(f32, 6)
	batch := func(d BatchNormDesc) error {
		d.X, d.Y = cmp.Or(d.X, x), cmp.Or(d.X, x)
		_, err := NewBatchNorm(nil, d)
		return err
	}
	wantError(t, batch(BatchNormDesc{}), ErrInvalid, "RunningMean")
	wantError(t, batch(BatchNormDesc{RunningMean: channels, RunningVariance: channels, Mean: channels}), ErrInvalid, "only training")
	wantError(t, batch(BatchNormDesc{Training: true, Scale: tensor.Dense(f32, 2, 3)}), tensor.ErrShape, "Scale: wrong shape: it is float32[2 3], and must have shape [6]")
	wantError(t, batch(BatchNormDesc{Training: true, PerActivation: true, Bias: channels}), tensor.ErrShape, "must have shape [6 5]")
	wantError(t, batch(BatchNormDesc{Training: true, Momentum: 2}), ErrInvalid, "Momentum")
	wantError(t, batch(BatchNormDesc{Training: true, Epsilon: -1}), ErrInvalid, "Epsilon")
	wantError(t, batch(BatchNormDesc{Training: true, X: channels}), tensor.ErrShape, "[N, C, spatial…]")
	wantError(t, batch(BatchNormDesc{Training: true, X: tensor.Dense(f32, 0, 6)}), tensor.ErrShape, "no values")

	_, err := NewGroupNorm(nil, GroupNormDesc{X: x, Y: x, Groups: 4})
	wantError(t, err, ErrInvalid, "divide the 6 channels")

	plan, err := NewBatchNorm(nil, BatchNormDesc{X: x, Y: x, Training: true, Mean: channels, InvStdDev: channels})
	check(t, err)
	data, statistic := tensor.New(f32, 2, 6, 5), tensor.New(f32, 6)
	wantError(t, plan.Forward(nil, BatchNormArgs{X: data, Y: data, Mean: statistic, InvStdDev: statistic}), ErrOverlap, "Mean: overlapping memory: it shares elements with InvStdDev")
}
