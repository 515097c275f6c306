package dnnverb

import (
	"cmp"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
)

var dropoutVerb = verb{
	name:     "dropout",
	short:    "Dropout",
	example:  "shale dnn dropout -d 64,128,768 -p 0.1 -t 1",
	suffixes: floatSuffixes,
	define: func(f flags) func(*session) error {
		way := f.directions("0")
		sizes := f.StringP("input_dim", "d", "4", "the shape, with commas")
		rate := f.Float64P("dropout", "p", 0.5, "the share of elements that is dropped")
		low, high := f.Uint32P("seed_low", "l", 0, "the seed's low 32 bits"), f.Uint32P("seed_high", "m", 0, "the seed's high 32 bits")
		f.fixed("use_mask", "e", "0")
		f.fixed("gen_file", "f", "0")
		f.fixed("dump_output", "o", "0")

		return func(s *session) error {
			shape, err := parseList(*sizes, ",")
			x := tensor.Dense(s.data, shape...)
			plan, planErr := dnn.NewDropout(s.dev, dnn.DropoutDesc{X: x, Y: x, Rate: *rate}, s.h.Option())
			if err = cmp.Or(err, planErr); err != nil {
				return err
			}
			a := dnn.DropoutArgs{X: s.input(x), Y: s.zeros(x), DY: s.input(x), DX: s.zeros(x), Seed: uint64(*high)<<32 | uint64(*low)}
			addBoth(s, *way, plan, a, step{inputs: tensors(a.X), outputs: tensors(a.Y)}, step{inputs: tensors(a.DY), outputs: tensors(a.DX)})
			return nil
		}
	},
}
