package dnnverb

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
)

var activationVerb = verb{
	name:     "activ",
	short:    "An activation function",
	example:  "shale dnn activ -n 32 -c 64 -H 56 -W 56 -m gelu -t 1",
	suffixes: floatSuffixes,
	define: func(f flags) func(*session) error {
		way, input := f.directions("0"), f.input(100, 3, 32, 32)
		function := f.nonlinearity("mode", "m", dnn.ReLU, "", "ABG")

		return func(s *session) error {
			x, err := input(s.data)
			if err != nil {
				return err
			}
			d := dnn.ActivationDesc{X: x, Y: x, Function: *function}
			if function.Op == dnn.PReLU {
				d.Slope = tensor.Dense(s.parameters, append([]int{x.Dim(1)}, slices.Repeat([]int{1}, max(x.Rank()-2, 0))...)...)
			}
			plan, err := dnn.NewActivation(s.dev, d, s.h.Option())
			a := dnn.ActivationArgs{X: s.input(x), Y: s.zeros(x), Slope: s.input(d.Slope), DY: s.input(x), DX: s.zeros(x), DSlope: s.zeros(d.Slope)}
			addBoth(s, *way, plan, a,
				step{inputs: tensors(a.X), outputs: tensors(a.Y)}, step{inputs: tensors(a.X, a.DY), outputs: tensors(a.DX, a.DSlope)})
			return err
		}
	},
}

// An activationValue is a flag that takes a function's name, or MIOpen's number for it.
type activationValue struct{ op *dnn.ActivationOp }

func (v activationValue) String() string { return v.op.String() }
func (v activationValue) Type() string   { return "function" }

func (v activationValue) Set(word string) error {
	var names []string
	for op := range dnn.PReLU + 1 {
		if word == op.String() || op <= dnn.ELU && word == strconv.Itoa(int(op)) {
			*v.op = op
			return nil
		}
		names = append(names, op.String())
	}
	return fmt.Errorf("want one of %s; the first ten are also 0 to 9", strings.Join(names, ", "))
}

// nonlinearity adds a flag for the function, and three for its parameters, whose names begin with prefix.
func (f flags) nonlinearity(name, shorthand string, initial dnn.ActivationOp, prefix, shorthands string) *dnn.Nonlinearity {
	n := &dnn.Nonlinearity{Op: initial}
	f.VarP(activationValue{&n.Op}, name, shorthand, "the activation: a name such as gelu, or MIOpen's number")
	for i, parameter := range []*float64{&n.Alpha, &n.Beta, &n.Gamma} {
		letter := []string{"alpha", "beta", "gamma"}[i]
		f.Float64VarP(parameter, prefix+letter, nth(shorthands, i), 1, "the activation's "+letter)
	}
	return n
}
