package dnnverb

import (
	"math"
	"slices"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

var rnnVerb = verb{
	name:     "rnn",
	short:    "A plain, LSTM or GRU network",
	example:  "shale dnn rnn -m lstm -n 1 -k 64 -W 256 -H 256 -l 2 -r 1 -b 1 -c 1 -F 1 -t 1",
	suffixes: floatSuffixes,
	define: func(f flags) func(*session) error {
		var r rnnFlags
		r.cell = choice(f, "mode", "m", "tanh", map[string]rnnCell{
			"tanh": {dnn.RNNTanh, 1}, "relu": {dnn.RNNReLU, 1}, "lstm": {dnn.LSTM, 4}, "gru": {dnn.GRU, 3},
		}, "the cell")
		f.StringVarP(&r.batches, "batchsize", "n", "4", "sequences in the batch, or how many reach each step: 4,4,3,1")
		f.IntVarP(&r.steps, "seq_len", "k", 10, "steps")
		f.IntVarP(&r.inputs, "in_h", "W", 32, "size of an input")
		f.IntVarP(&r.hidden, "hid_h", "H", 32, "size of a state")
		f.IntVarP(&r.layers, "num_layer", "l", 1, "layers")
		r.both = f.toggle("bidirection", "r", "0", "1 reads time both ways")
		r.bias = f.toggle("bias", "b", "0", "1 adds biases")
		r.inference = f.toggle("fwdtype", "c", "0", "0 training, 1 inference with packed weights")
		r.passes = f.passes()
		r.drops = f.toggle("use_dropout", "U", "0", "1 has dropout between layers")
		f.Float64VarP(&r.rate, "dropout", "P", 0, "its rate")
		f.Uint32VarP(&r.seed[0], "seed_low", "L", 0, "the low half of its seed")
		f.Uint32VarP(&r.seed[1], "seed_high", "M", 0, "the high half")
		f.fixed("inputmode", "p", "0")
		f.ignored("rnnalgo", "a")
		f.ignored("use_padding", "q")
		return r.setUp
	},
}

type rnnCell struct {
	cell  dnn.RNNCell
	gates int
}

type rnnFlags struct {
	cell                          *rnnCell
	batches                       string
	steps, inputs, hidden, layers int
	both, bias, inference, drops  *bool
	passes                        *int
	rate                          float64
	seed                          [2]uint32
}

func (r *rnnFlags) directions() int {
	if *r.both {
		return 2
	}
	return 1
}

// weights returns every layer's, from what makes one tensor.
func (r *rnnFlags) weights(t tensor.DType, fresh func(tensor.Layout) tensor.Tensor) (layers []dnn.RNNWeights, all []tensor.Tensor) {
	next := func(last ...int) tensor.Tensor {
		all = append(all, fresh(tensor.Dense(t, append([]int{r.directions(), r.cell.gates * r.hidden}, last...)...)))
		return all[len(all)-1]
	}
	for inputs := r.inputs; len(layers) < r.layers; inputs = r.directions() * r.hidden {
		w := dnn.RNNWeights{W: next(inputs), R: next(r.hidden)}
		if *r.bias {
			w.BiasW, w.BiasR = next(), next()
		}
		layers = append(layers, w)
	}
	return layers, all
}

// lengths turns the sequences that reach each step into the steps that each sequence has.
func (r *rnnFlags) lengths(s *session, batches []int) tensor.Tensor {
	if slices.Min(batches) == batches[0] {
		return tensor.Tensor{}
	}
	return s.filled(tensor.Dense(tensor.Int32, batches[0]), func(sequence int) float64 {
		if end := slices.IndexFunc(batches, func(n int) bool { return n <= sequence }); end >= 0 {
			return float64(min(end, r.steps))
		}
		return float64(r.steps)
	})
}

func (r *rnnFlags) setUp(s *session) error {
	const mostLayers = 1024
	batches, err := parseList(r.batches, ",")
	switch {
	case err != nil:
		return err
	case !slices.IsSortedFunc(batches, func(a, b int) int { return b - a }):
		return cli.Usagef("-n %s: a step cannot have more sequences than the one before", r.batches)
	case r.layers < 1 || r.layers > mostLayers:
		return cli.Usagef("-l %d: want 1 to %d", r.layers, mostLayers)
	case *r.inference && *r.passes != 1 && *r.passes != 7:
		return cli.Usagef("-F %d: inference, -c 1, has no backward pass", *r.passes)
	}
	x, y := tensor.Dense(s.data, r.steps, batches[0], r.inputs), tensor.Dense(s.data, r.steps, batches[0], r.directions(), r.hidden)
	state, reach := tensor.Dense(s.data, r.layers*r.directions(), batches[0], r.hidden), 1/math.Sqrt(float64(r.hidden))
	a := dnn.RNNArgs{X: s.input(x), H0: s.input(state), Y: s.zeros(y), HN: s.zeros(state), Seed: uint64(r.seed[1])<<32 | uint64(r.seed[0])}
	if r.cell.cell == dnn.LSTM {
		a.C0, a.CN = s.input(state), s.zeros(state)
	}
	var all []tensor.Tensor
	a.Weights, all = r.weights(s.data, func(l tensor.Layout) tensor.Tensor { return s.uniform(l, -reach, reach) })
	a.Lengths = r.lengths(s, batches)
	plan, err := r.plan(s, &a)
	if err != nil {
		return err
	}
	flops := 0.0
	for _, w := range a.Weights {
		flops += 2 * float64(r.steps*batches[0]) * float64(w.W.Len()+w.R.Len())
	}
	s.add(step{
		name: "forward", run: func() error { return plan.Forward(s.h, a) }, hidden: *r.passes&1 == 0,
		inputs: append(all, a.X), outputs: tensors(a.Y, a.HN, a.CN), flops: flops,
	})
	if !*r.inference && *r.passes != 1 {
		r.addBackward(s, plan, a, flops)
	}
	return nil
}

// plan also gives a the packed weights or the reserve.
func (r *rnnFlags) plan(s *session, a *dnn.RNNArgs) (*dnn.RNN, error) {
	d := dnn.RNNDesc{
		Cell: r.cell.cell, X: a.X.Layout, Y: a.Y.Layout, Lengths: a.Lengths.Layout,
		H0: a.H0.Layout, C0: a.C0.Layout, HN: a.HN.Layout, CN: a.CN.Layout, Packed: *r.inference, Training: !*r.inference,
	}
	if *r.both {
		d.Direction = dnn.Bidirectional
	}
	if *r.drops {
		d.Dropout = r.rate
	}
	for _, w := range a.Weights {
		d.Layers = append(d.Layers, w.Layer())
	}
	plan, err := dnn.NewRNN(s.dev, d, s.h.Option())
	if !s.ok(err) {
		return nil, s.err
	}
	if a.Reserve = s.zeros(tensor.Dense(tensor.Uint8, plan.Reserve())).Span(); d.Packed {
		a.Packed, err = dnn.PackRNN(s.h, d, a.Weights) // closing the device frees it
	}
	return plan, err
}

func (r *rnnFlags) addBackward(s *session, plan *dnn.RNN, a dnn.RNNArgs, flops float64) {
	a.DY, a.DHN, a.DX, a.DH0 = s.input(a.Y.Layout), s.input(a.HN.Layout), s.zeros(a.X.Layout), s.zeros(a.H0.Layout)
	if r.cell.cell == dnn.LSTM {
		a.DCN, a.DC0 = s.input(a.CN.Layout), s.zeros(a.C0.Layout)
	}
	var all []tensor.Tensor
	a.DWeights, all = r.weights(s.data, s.zeros)
	s.add(step{
		name: "backward data", run: func() error { return plan.BackwardData(s.h, a) }, hidden: *r.passes&2 == 0,
		inputs: tensors(a.DY), outputs: tensors(a.DX, a.DH0, a.DC0), flops: flops,
	})
	if *r.passes&4 != 0 {
		s.add(step{name: "backward weights", run: func() error { return plan.BackwardWeights(s.h, a) }, outputs: all, flops: flops})
	}
}
