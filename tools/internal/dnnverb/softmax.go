package dnnverb

import (
	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
)

var softmaxVerb = verb{
	name:     "softmax",
	short:    "Softmax or log-softmax",
	example:  "shale dnn softmax -n 128 -c 1000 -H 1 -W 1 -t 1",
	suffixes: floatSuffixes,
	define: func(f flags) func(*session) error {
		way := f.directions("0")
		shape := f.image(100, 3, 1, 1)
		log := choice(f, "algorithm", "a", "1", map[string]bool{"0": false, "1": false, "2": true}, "0 or 1 softmax, 2 its logarithm")
		perPixel := f.toggle("mode", "m", "1", "0 over each image, 1 over the channels of each pixel")
		f.fixed("alpha", "A", "1")
		f.fixed("beta", "B", "0")

		return func(s *session) error {
			l := tensor.Dense(s.data, shape()...)
			if !*perPixel {
				l = l.Reshape(l.Dim(0), l.Dim(1)*l.Dim(2)*l.Dim(3))
			}
			plan, err := dnn.NewSoftmax(s.dev, dnn.SoftmaxDesc{X: l, Y: l, Axis: 1, Log: *log}, s.h.Option())
			a := dnn.SoftmaxArgs{X: s.input(l), Y: s.zeros(l), DY: s.input(l), DX: s.zeros(l)}
			addBoth(s, *way, plan, a, step{inputs: tensors(a.X), outputs: tensors(a.Y)}, step{inputs: tensors(a.Y, a.DY), outputs: tensors(a.DX)})
			return err
		}
	},
}
