package dnnverb

import (
	"cmp"

	"github.com/shale-go/shale/dnn"
)

var lrnVerb = verb{
	name:     "lrn",
	short:    "Local response normalisation",
	example:  "shale dnn lrn -n 32 -c 96 -H 55 -W 55 -m cross -N 5 -t 1",
	suffixes: floatSuffixes,
	define: func(f flags) func(*session) error {
		var d dnn.LRNDesc
		way, input := f.directions("0"), f.input(100, 3, 32, 32)
		spatial := choice(f, "mode", "m", "within", map[string]bool{"within": true, "cross": false}, "within a channel, or across channels")
		f.IntVarP(&d.Size, "lrnN", "N", 5, "the window's size")
		f.Float64VarP(&d.Alpha, "alpha", "A", 0.001, "the weight of the mean square")
		f.Float64VarP(&d.Beta, "beta", "B", 0.75, "the power")
		f.Float64VarP(&d.K, "lrnK", "K", 1, "what is added to the mean square")
		f.ignored("printconv", "P")

		return func(s *session) error {
			x, err := input(s.data)
			d.X, d.Y, d.Spatial = x, x, *spatial
			plan, planErr := dnn.NewLRN(s.dev, d, s.h.Option())
			a := dnn.LRNArgs{X: s.input(x), Y: s.zeros(x), DY: s.input(x), DX: s.zeros(x)}
			addBoth(s, *way, plan, a, step{inputs: tensors(a.X), outputs: tensors(a.Y)}, step{inputs: tensors(a.X, a.DY), outputs: tensors(a.DX)})
			return cmp.Or(err, planErr)
		}
	},
}
