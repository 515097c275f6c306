package dnnverb

import (
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

var ctcVerb = verb{
	name:     "ctc",
	short:    "CTC loss and its gradient",
	example:  "shale dnn ctc -n 32 -k 150 -l 40 -c 28 -t 1",
	suffixes: floatSuffixes,
	define: func(f flags) func(*session) error {
		batch := f.IntP("batchsize", "n", 4, "sequences in the batch")
		steps := f.IntSliceP("input_len", "k", []int{20}, "steps in each sequence; the last number serves the rest")
		labels := f.IntSliceP("label_len", "l", []int{5}, "labels of each sequence, likewise")
		classes := f.IntP("num_class", "c", 9, "classes, without the blank")
		blank := f.IntP("blank_label_id", "b", 0, "the blank's class")
		f.fixed("forw", "F", "1")
		f.fixed("apply_softmax_layer", "m", "1")
		f.ignored("ctcalgo", "a")
		f.ignored("verify_path", "v")

		return func(s *session) error {
			if *classes < 1 || len(*steps) == 0 || len(*labels) == 0 {
				return cli.Usagef("-c, -k and -l each want a number, and -c one that is 1 or more")
			}
			lengths := func(list []int) tensor.Tensor {
				return s.filled(tensor.Dense(tensor.Int32, *batch), func(i int) float64 { return float64(list[min(i, len(list)-1)]) })
			}
			x := tensor.Dense(s.data, slices.Max(*steps), *batch, *classes+1)
			a := dnn.CTCArgs{X: s.input(x), Loss: s.zeros(tensor.Dense(s.data.Compute(), *batch)), DX: s.zeros(x)}
			a.Labels = s.filled(tensor.Dense(tensor.Int32, *batch, slices.Max(*labels)), func(int) float64 {
				return float64((*blank + 1 + s.random.IntN(*classes)) % (*classes + 1))
			})
			a.Lengths, a.LabelLengths = lengths(*steps), lengths(*labels)
			plan, err := dnn.NewCTC(s.dev, dnn.CTCDesc{
				X: x, DX: x, Loss: a.Loss.Layout, Blank: *blank,
				Labels: a.Labels.Layout, Lengths: a.Lengths.Layout, LabelLengths: a.LabelLengths.Layout,
			}, s.h.Option())
			s.add(step{name: "forward", run: func() error { return plan.Forward(s.h, a) }, inputs: tensors(a.X), outputs: tensors(a.Loss, a.DX)})
			return err
		}
	},
}
