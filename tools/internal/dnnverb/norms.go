package dnnverb

import (
	"cmp"
	"math"
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

var layerNormVerb = verb{
	name:     "layernorm",
	short:    "Layer or RMS normalisation",
	example:  "shale dnn layernorm --input 32x128x768 -o 2 -t 1",
	suffixes: floatSuffixes,
	define: func(f flags) func(*session) error {
		n := f.norm()
		axis := f.IntP("normalized_dim", "o", -1, "the first axis that the statistics are taken over")
		rms := f.toggle("rms", "", "0", "1 takes the mean to be 0")

		return func(s *session) error {
			x, err := n.input(s.data)
			if err != nil {
				return err
			}
			if *axis < -x.Rank() || *axis >= x.Rank() {
				return cli.Usagef("-o %d: %v has no such axis", *axis, x)
			}
			first := (*axis + x.Rank()) % x.Rank()
			parameter := n.parameter(s, x.Shape()[first:]...)
			statistic := tensor.Dense(s.data.Compute(), append(x.Shape()[:first], slices.Repeat([]int{1}, x.Rank()-first)...)...)
			plan, err := dnn.NewLayerNorm(s.dev, dnn.LayerNormDesc{
				X: x, Y: x, Axis: first, Epsilon: *n.epsilon, RMS: *rms, Scale: parameter, Bias: parameter, Mean: statistic, InvStdDev: statistic,
			}, s.h.Option())
			a, forward, backward := s.norm(x, parameter, statistic, *n.epsilon)
			addBoth(s, *n.way, plan, dnn.LayerNormArgs{
				X: a.X, Y: a.Y, DX: a.DX, DY: a.DY, Scale: a.Scale, Bias: a.Bias, DScale: a.DScale, DBias: a.DBias, Mean: a.Mean, InvStdDev: a.InvStdDev,
			}, forward, backward)
			return err
		}
	},
}

var groupNormVerb = verb{
	name:     "groupnorm",
	short:    "Group or instance normalisation",
	example:  "shale dnn groupnorm -n 2 -c 320 -H 64 -W 64 -g 32 -t 1",
	suffixes: floatSuffixes,
	define: func(f flags) func(*session) error {
		n := f.norm()
		groups := f.IntP("num_groups", "g", 0, "groups of channels (default: one for each)")

		return func(s *session) error {
			x, err := n.input(s.data)
			if err != nil {
				return err
			}
			parameter, statistic := n.parameter(s, x.Dim(1)), tensor.Dense(s.data.Compute(), x.Dim(0), cmp.Or(*groups, x.Dim(1)))
			plan, err := dnn.NewGroupNorm(s.dev, dnn.GroupNormDesc{
				X: x, Y: x, Groups: *groups, Epsilon: *n.epsilon, Scale: parameter, Bias: parameter, Mean: statistic, InvStdDev: statistic,
			}, s.h.Option())
			if err != nil {
				return err
			}
			a, forward, backward := s.norm(x, parameter, statistic, *n.epsilon)
			addBoth(s, *n.way, plan, a, forward, backward)
			return nil
		}
	},
}

// normFlags are what the two verbs share.
type normFlags struct {
	way     *directions
	input   func(tensor.DType) (tensor.Layout, error)
	epsilon *float64
	affine  *bool
}

func (f flags) norm() normFlags {
	return normFlags{
		f.directions("0"), f.input(100, 3, 32, 32),
		f.Float64P("eps", "e", 1e-5, "what is added to the variance"), f.toggle("mode", "m", "1", "1 has a scale and a bias"),
	}
}

func (n normFlags) parameter(s *session, shape ...int) tensor.Layout {
	if !*n.affine {
		return tensor.Layout{}
	}
	return tensor.Dense(s.parameters, shape...)
}

func (s *session) norm(x, parameter, statistic tensor.Layout, epsilon float64) (a dnn.GroupNormArgs, forward, backward step) {
	a.X, a.DY, a.Scale, a.Bias = s.input(x), s.input(x), s.input(parameter), s.input(parameter)
	a.Y, a.DX, a.DScale, a.DBias = s.zeros(x), s.zeros(x), s.zeros(parameter), s.zeros(parameter)
	a.Mean, a.InvStdDev = s.zeros(statistic), s.zeros(statistic)
	forward = step{inputs: tensors(a.X), outputs: tensors(a.Y, a.Mean, a.InvStdDev)}
	return a, forward, step{inputs: tensors(a.X, a.DY), outputs: tensors(a.DX, a.DScale, a.DBias), cancelled: s.normTerms(a.InvStdDev, epsilon)}
}

// normTerms bounds DY · Scale · InvStdDev, of which a norm over one or two values leaves next to nothing in DX.
// DY and Scale are about 1. If InvStdDev is not saved, it is taken to be as large as it can be.
func (s *session) normTerms(invStdDev tensor.Tensor, epsilon float64) func() float64 {
	return func() float64 {
		if invStdDev.Err() != nil {
			return 1 / math.Sqrt(epsilon)
		}
		return largest(s.download(invStdDev))
	}
}
