package dnnverb

import (
	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

var batchNormVerb = verb{
	name:     "bnorm",
	short:    "Batch normalisation, perhaps fused with an activation",
	example:  "shale dnn bnorm -n 8 -c 256 -H 14 -W 14 -m 1 --forw 1 -b 0 -s 1 -r 1",
	suffixes: append([]string{"fp16fp32", "bfp16fp32"}, floatSuffixes...),
	define:   defineBatchNorm,
}

func defineBatchNorm(f flags) func(*session) error {
	const none, training, inference = 0, 1, 2
	forward := choice(f, "forw", "F", "1", map[string]int{"0": none, "1": training, "2": inference}, "1 training, 2 inference, 0 neither")
	backward := f.toggle("back", "b", "0", "1 runs backward")
	input := f.input(32, 3, 32, 32)
	spatial := f.toggle("mode", "m", "0", "0 per activation, 1 spatial")
	save := f.toggle("save", "s", "0", "1 saves the mean and the inverse deviation, for running backward")
	running := f.toggle("run", "r", "0", "1 keeps running statistics; without them, inference takes the batch's")
	activation := f.nonlinearity("activ_mode", "", dnn.Identity, "activ_", "")
	residual := f.toggle("residual", "", "0", "1 adds a residual before the activation")
	f.fixed("alpha", "A", "1")
	f.fixed("beta", "B", "0")
	f.ignored("printconv", "P")

	return func(s *session) error {
		if *forward == none && !*backward {
			return cli.Usagef("--forw 0 needs -b 1")
		}
		x, err := input(s.data)
		if err != nil {
			return err
		}
		d, a := s.batchNorm(x, *spatial, *running)
		if d.Training = *forward != inference || !*running; d.Training && *save {
			d.Mean = tensor.Dense(s.data.Compute(), d.Scale.Shape()...)
			d.InvStdDev, a.Mean, a.InvStdDev = d.Mean, s.zeros(d.Mean), s.zeros(d.Mean)
		}
		a.X, a.Y = s.coarse(x), s.zeros(x)
		if *backward {
			a.DY, a.DX, a.DScale, a.DBias = s.input(x), s.zeros(x), s.zeros(d.Scale), s.zeros(d.Bias)
		}
		way := directions{*forward != none, *backward}
		first := step{inputs: tensors(a.X), outputs: tensors(a.Y, a.Mean, a.InvStdDev, a.RunningMean, a.RunningVariance)}
		second := step{inputs: tensors(a.X, a.DY), outputs: tensors(a.DX, a.DScale, a.DBias)}
		if d.Training {
			second.cancelled = s.normTerms(a.InvStdDev, d.Epsilon)
		}
		if activation.Op == dnn.Identity && !*residual {
			plan, err := dnn.NewBatchNorm(s.dev, d, s.h.Option())
			addBoth(s, way, plan, a, first, second)
			return err
		}

		chain := dnn.FusionDesc{X: x, Y: x, BatchNorm: &d, Activation: *activation}
		args := dnn.FusionArgs{X: a.X, Y: a.Y, DX: a.DX, DY: a.DY, BatchNorm: a}
		if *residual {
			chain.Residual, args.Residual, args.DResidual = x, s.coarse(x), s.zeros(x)
			first.inputs = append(first.inputs, args.Residual)
			second.inputs, second.outputs = append(second.inputs, args.Residual), append(second.outputs, args.DResidual)
		}
		plan, err := dnn.NewFusion(s.dev, chain, s.h.Option())
		addBoth(s, way, plan, args, first, second)
		return err
	}
}

// batchNorm returns the description of inference on images x, and its parameters.
func (s *session) batchNorm(x tensor.Layout, spatial, running bool) (dnn.BatchNormDesc, dnn.BatchNormArgs) {
	l := tensor.Dense(s.parameters, x.Dim(1))
	if !spatial && x.Rank() > 1 {
		l = alike(x, s.parameters, append([]int{1}, x.Shape()[1:]...))
	}
	d := dnn.BatchNormDesc{X: x, Y: x, PerActivation: !spatial, Epsilon: 1e-5, Momentum: 0.1, Scale: l, Bias: l}
	if running {
		d.RunningMean, d.RunningVariance = l, l
	}
	return d, dnn.BatchNormArgs{
		Scale: s.uniform(l, 0.5, 1.5), Bias: s.input(l), RunningMean: s.input(d.RunningMean), RunningVariance: s.uniform(d.RunningVariance, 0.5, 1.5),
	}
}

// coarse returns seeded values from −1 to 1, of which only 32 differ. Among millions of
// different ones, some would be within rounding of an activation's corner, where the
// reference's gradient would rightly be another.
func (s *session) coarse(l tensor.Layout) tensor.Tensor {
	return s.filled(l, func(int) float64 { return float64(2*s.random.IntN(32)-31) / 32 })
}
