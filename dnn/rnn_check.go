package dnn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// checkWeights checks all that does not depend on the input, for the compute type t.
func (d *RNNDesc) checkWeights(t tensor.DType, inputs int) error {
	switch {
	case d.Cell > GRU:
		return blame("Cell", ErrInvalid, "%d is unknown", d.Cell)
	case d.Direction > Bidirectional:
		return blame("Direction", ErrInvalid, "%d is unknown", d.Direction)
	case len(d.Layers) == 0:
		return blame("Layers", ErrInvalid, "there must be one or more")
	case d.ResetFirst && d.Cell != GRU:
		return blame("ResetFirst", ErrInvalid, "only a GRU has it")
	}
	cell, _ := d.cell(t)
	directions, hidden := d.directions(), d.hidden()
	for i, l := range d.Layers {
		rows := cell.Gates() * hidden
		err := cmp.Or(
			checkFloats("R", l.R, false, directions, rows, hidden), checkFloats("W", l.W, false, directions, rows, inputs),
			checkFloats("BiasW", l.BiasW, true, directions, rows), checkFloats("BiasR", l.BiasR, true, directions, rows),
			checkFloats("Peepholes", l.Peepholes, true, directions, 3*hidden),
		)
		if err == nil && (l.W.DType().Compute() != t || l.R.DType().Compute() != t) {
			err = blame("W and R", tensor.ErrDType, "they are %v and %v, and must compute in %v", l.W.DType(), l.R.DType(), t)
		}
		if err != nil {
			return named(fmt.Sprint("layer ", i), err)
		}
		inputs = directions * hidden
	}
	return nil
}

func (d *RNNDesc) check() error {
	steps, batch, inputs, t := d.X.Dim(0), d.X.Dim(1), d.X.Dim(2), d.X.DType().Compute()
	if err := cmp.Or(checkFloats("X", d.X, false, steps, batch, inputs), d.checkWeights(t, inputs)); err != nil {
		return err
	}
	state := []int{len(d.Layers) * d.directions(), batch, d.hidden()}
	return cmp.Or(
		checkFloats("Y", d.Y, true, steps, batch, d.directions(), d.hidden()),
		checkFloats("H0", d.H0, true, state...), checkFloats("C0", d.C0, true, state...),
		checkFloats("HN", d.HN, true, state...), checkFloats("CN", d.CN, true, state...),
		checkIntegers("Lengths", d.Lengths, true, batch), d.checkOptions(t),
	)
}

func (d *RNNDesc) checkOptions(t tensor.DType) error {
	peepholes := slices.ContainsFunc(d.Layers, func(l RNNLayer) bool { return isSet(&l.Peepholes) })
	switch _, functions := d.cell(t); {
	case d.Cell != LSTM && (isSet(&d.C0) || isSet(&d.CN) || peepholes || d.CoupleGates):
		return blame("Cell", ErrInvalid, "only an LSTM has C0, CN, Peepholes and CoupleGates")
	case !(d.Clip >= 0):
		return blame("Clip", ErrInvalid, "it is %v, and must be 0 or more", d.Clip)
	case !(d.Dropout >= 0 && d.Dropout <= 1):
		return blame("Dropout", ErrInvalid, "it is %v, and must be from 0 to 1", d.Dropout)
	case len(d.Activations) != 0 && len(d.Activations) != functions*d.directions():
		return blame("Activations", ErrInvalid, "there are %d, and each direction needs %d", len(d.Activations), functions)
	case d.Training && (d.Packed || len(d.Activations) > 0 || d.Clip != 0 || d.ResetFirst || d.CoupleGates || peepholes):
		return blame("Training", ErrInvalid, "Packed, Activations, Clip, ResetFirst, CoupleGates and Peepholes are for inference")
	}
	for _, f := range d.Activations {
		if f.Err() != nil || f.Type() != t || !readsOnlyResult(f, t) {
			return blame("Activations", tensor.ErrDType, "%v must be a %v function of expr.Result(0) alone", f, t)
		}
	}
	return nil
}

// readsOnlyResult reports whether f is unchanged once every other leaf is replaced.
func readsOnlyResult(f expr.Expr, t tensor.DType) bool {
	others := slices.Repeat([]expr.Expr{expr.Float(t, 0)}, problem.MaxOperands)
	return expr.Substitute(f, others, append([]expr.Expr{expr.Result(0, t)}, others...)) == f
}
