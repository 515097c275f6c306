package dnnverb

import (
	"cmp"
	"math"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

var reduceVerb = verb{
	name:     "reduce",
	short:    "A reduction along any axes",
	example:  "shale dnn reduce -D 64,3,280,81 -R 0,2 -O 3 -I 1 -t 1",
	suffixes: floatSuffixes,
	define:   defineReduce,
}

func defineReduce(f flags) func(*session) error {
	way := f.directions("1")
	sizes := f.StringP("DimLengths", "D", "100,60,16,240", "the shape, with commas")
	reduced := f.StringP("DimsToReduce", "R", "0,2", "the axes to reduce")
	op := choice(f, "ReduceOp", "O", "0", numbered(dnn.ReduceNorm2+1), "sum, product, min, max, absolute max, mean, 1-norm or 2-norm")
	indices := f.toggle("IndicesUsed", "I", "0", "1 says where each min or max lies")
	f.fixed("CompType", "C", "1")
	f.fixed("alpha", "A", "1")
	f.fixed("beta", "B", "0")
	f.ignored("NanPropagation", "N") // the inputs hold no NaN

	return func(s *session) error {
		shape, err := parseList(*sizes, ",")
		axes, axesErr := parseList(*reduced, ",")
		if err = cmp.Or(err, axesErr); err != nil {
			return err
		}
		d := dnn.ReductionDesc{X: tensor.Dense(s.data, shape...), Op: *op}
		for _, axis := range axes {
			if axis < 0 || axis >= len(shape) {
				return cli.Usagef("-R %s: %v has no axis %d", *reduced, d.X, axis)
			}
			shape[axis] = 1
		}
		if d.Y = tensor.Dense(s.data, shape...); *indices {
			d.Indices = tensor.Dense(tensor.Int32, shape...)
		}
		plan, err := dnn.NewReduction(s.dev, d, s.h.Option())
		if err != nil {
			return err
		}
		centre, spread := 0.0, 1.0
		if *op == dnn.ReduceProduct { // which would otherwise underflow
			centre, spread = 1, 0.5/math.Sqrt(float64(d.X.Len())/float64(d.Y.Len()))
		}
		a := dnn.ReductionArgs{X: s.uniform(d.X, centre-spread, centre+spread), Y: s.zeros(d.Y), Indices: s.zeros(d.Indices), DY: s.input(d.Y), DX: s.zeros(d.X)}
		addBoth(s, *way, plan, a, step{inputs: tensors(a.X), outputs: tensors(a.Y, a.Indices)}, step{inputs: tensors(a.DY), outputs: tensors(a.DX)})
		return nil
	}
}
