package ir

import (
	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/expr"
)

// RNN is one recurrent layer. Its fields, its operands and its results (Y, HN and
// for an LSTM CN) are as in a [dnn.RNNDesc].
type RNN struct {
	Cell                    dnn.RNNCell
	Direction               dnn.RNNDirection
	Activations             []expr.Expr
	Clip                    float64
	ResetFirst, CoupleGates bool
	// Operands says what each operand is. They start with X, W and R.
	Operands []RNNOperand
}

// An RNNOperand names an operand of an RNN.
type RNNOperand int

// The operands of an RNN.
const (
	RNNX RNNOperand = iota
	RNNW
	RNNR
	RNNBiasW
	RNNBiasR
	RNNPeepholes
	RNNH0
	RNNC0
	RNNLengths
	RNNOperands // how many there can be
)

// Traits implements Op.
func (RNN) Traits() Traits { return Traits{Name: "rnn", Operands: Variadic} }
