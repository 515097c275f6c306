package dnn

import (
	"cmp"

	"github.com/shale-go/shale/dnn/internal/rnn"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/tensor"
)

// An RNNCell is what a recurrent network computes in one step. Below, a gate such
// as i stands for its rows of W·x + BiasW + R·h + BiasR. The rows are in ONNX's order.
type RNNCell uint8

const (
	// RNNTanh has one gate, n, and h = tanh(n).
	RNNTanh RNNCell = iota
	// RNNReLU has one gate, n, and h = max(n, 0).
	RNNReLU
	// LSTM has the gates i, o, f and n: c = σ(f)·c + σ(i)·tanh(n), and then h = σ(o)·tanh(c).
	LSTM
	// GRU has the gates z, r and n: h = (1 − σ(z))·tanh(n) + σ(z)·h, where σ(r)
	// multiplies the R·h + BiasR of n.
	GRU
)

// An RNNDirection is the order in which a recurrent network reads time.
type RNNDirection uint8

const (
	// FirstToLast has one direction.
	FirstToLast RNNDirection = iota
	// LastToFirst has one direction, which starts at the end of each sequence.
	LastToFirst
	// Bidirectional has those two, in that order.
	Bidirectional
)

// RNNDesc describes a recurrent network of one or more layers. Each layer after
// the first reads the outputs of the one before, with the directions side by side.
// Every tensor may have any strides, and all but Lengths hold floats.
type RNNDesc struct {
	Cell      RNNCell
	Direction RNNDirection
	// X is [steps, batch, inputs]. Y is optional, and [steps, batch, directions, hidden].
	X, Y   tensor.Layout
	Layers []RNNLayer
	// H0 and C0 are the states before the first step, which are zeros if they are
	// unset. HN and CN are optional outputs: the states after the last step. All are
	// [layers·directions, batch, hidden], and only an LSTM has C0 and CN.
	H0, C0, HN, CN tensor.Layout
	// Lengths is optional: [batch] of int32 or int64, each from 0 to steps. Past its
	// length a sequence's X is ignored, and its Y is zeros.
	Lengths tensor.Layout
	// LengthsName, unless empty, is what the error for one out of range calls them.
	LengthsName string

	// Packed says that each layer's W and R come from [PackRNN]. It is for inference.
	Packed bool
	// Training makes Forward keep, in the arguments' Reserve, what the backward passes need.
	Training bool
	// Dropout is the rate of a [Dropout] between layers. It applies only when Training.
	Dropout float64

	// The remaining fields vary the cell as ONNX does, and are for inference.

	// Activations, unless empty, replace the cell's functions with expressions of
	// expr.Result(0). Each direction in turn has one for a plain cell; σ and tanh for
	// a GRU; and σ, the tanh of n and the tanh of c for an LSTM.
	Activations []expr.Expr
	// Clip, unless it is 0, bounds each gate's magnitude before its activation.
	Clip float64
	// ResetFirst makes a GRU's σ(r) multiply h before R does.
	ResetFirst bool
	// CoupleGates replaces an LSTM's σ(f) by 1 − σ(i).
	CoupleGates bool
}

// An RNNLayer describes the weights of one layer.
type RNNLayer struct {
	_ growable
	// W is [directions, gates·hidden, inputs] and R is [directions, gates·hidden, hidden].
	// Both have X's compute type.
	W, R tensor.Layout
	// BiasW and BiasR are optional, and [directions, gates·hidden].
	BiasW, BiasR tensor.Layout
	// Peepholes is optional, and [directions, 3·hidden]. An LSTM adds its products with
	// c to i, o and f; o sees the new c. It is for inference.
	Peepholes tensor.Layout
}

// RNNWeights is the memory of an [RNNLayer], or of its gradients.
type RNNWeights struct {
	_                             growable
	W, R, BiasW, BiasR, Peepholes tensor.Tensor
}

// Layer returns the description of w.
func (w RNNWeights) Layer() RNNLayer {
	return RNNLayer{W: w.W.Layout, R: w.R.Layout, BiasW: w.BiasW.Layout, BiasR: w.BiasR.Layout, Peepholes: w.Peepholes.Layout}
}

func (d *RNNDesc) directions() int {
	if d.Direction == Bidirectional {
		return 2
	}
	return 1
}

func (d *RNNDesc) hidden() int { return d.Layers[0].R.Dim(-1) }

// between is the layout of what one layer hands to the next.
func (d *RNNDesc) between() tensor.Layout {
	return tensor.Dense(d.X.DType(), d.X.Dim(0), d.X.Dim(1), d.directions(), d.hidden())
}

// cell returns d's cell, for the compute type t, and how many activations a direction has.
func (d *RNNDesc) cell(t tensor.DType) (c rnn.Cell, functions int) {
	x := expr.Result(0, t)
	c = rnn.Cell{Clip: d.Clip, ResetFirst: d.ResetFirst, CoupleGates: d.CoupleGates}
	standard := []expr.Expr{expr.Tanh(x)}
	switch d.Cell {
	case RNNReLU:
		standard = []expr.Expr{expr.ReLU(x)}
	case LSTM:
		c.Kind, standard = rnn.LSTM, []expr.Expr{expr.Sigmoid(x), expr.Tanh(x), expr.Tanh(x)}
	case GRU:
		c.Kind, standard = rnn.GRU, []expr.Expr{expr.Sigmoid(x), expr.Tanh(x)}
	}
	for direction := range d.directions() {
		if copy(c.Activations[direction][:], standard); len(d.Activations) == d.directions()*len(standard) {
			copy(c.Activations[direction][:len(standard)], d.Activations[direction*len(standard):])
		}
	}
	return c, len(standard)
}

func (d *RNNDesc) layer(dev *hipgo.Device, i int, opts []tensile.Option) *rnn.Layer {
	l := &rnn.Layer{
		Device: dev, Options: opts, LengthsName: cmp.Or(d.LengthsName, "Lengths"), FirstState: i * d.directions(),
		Reverse: d.Direction != FirstToLast, Packed: d.Packed, Training: d.Training,
	}
	l.Cell, _ = d.cell(d.X.DType().Compute())
	w := &d.Layers[i]
	l.Layouts = [...]tensor.Layout{
		rnn.X: d.X, rnn.Y: d.Y, rnn.H0: d.H0, rnn.C0: d.C0, rnn.HN: d.HN, rnn.CN: d.CN, rnn.Lengths: d.Lengths,
		rnn.W: w.W, rnn.R: w.R, rnn.BiasW: w.BiasW, rnn.BiasR: w.BiasR, rnn.Peepholes: w.Peepholes,
	}
	if i > 0 {
		l.Layouts[rnn.X] = d.between().Reshape(d.X.Dim(0), d.X.Dim(1), d.directions()*d.hidden())
	}
	if i < len(d.Layers)-1 {
		l.Layouts[rnn.Y] = d.between()
	}
	return l
}

func (d *RNNDesc) line(pass rnnPass) line {
	mode := [...]string{RNNTanh: "tanh", RNNReLU: "relu", LSTM: "lstm", GRU: "gru"}[d.Cell]
	l := newLine("rnn", d.X.DType()).with("-m", mode, "-n", d.X.Dim(1), "-k", d.X.Dim(0), "-W", d.X.Dim(2), "-H", d.hidden())
	l = l.with("-l", len(d.Layers), "-r", d.Direction == Bidirectional, "-b", isSet(&d.Layers[0].BiasW), "-c", !d.Training, "-F", 1<<pass)
	if d.Training && d.Dropout > 0 {
		l = l.with("-U", 1, "-P", d.Dropout)
	}
	return l
}
