package main

import (
	"fmt"
	"sync"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/tensile/tensor"
)

// A chain is some primitives, as one fused plan and as separate calls, with the result of each.
type chain struct {
	name            string
	fused, separate func() error
	results         [2]tensor.Tensor
}

func inTurn(calls ...func() error) func() error {
	return func() error {
		for _, call := range calls {
			if err := call(); err != nil {
				return err
			}
		}
		return nil
	}
}

var relu = dnn.Nonlinearity{Op: dnn.ReLU}

func (r *rig) chains() []chain {
	s := r.suite("", r.images(dnn.ChannelsLast, 64))
	return []chain{s.convChain(1), s.convChain(3), s.normChain(false), s.normChain(true), s.backwardChain()}
}

// activation returns a ReLU of y, in place.
func (s *suite) activation(y tensor.Tensor) func() error {
	forward, _ := calls(s.rig, dnn.NewActivation, dnn.ActivationDesc{X: s.l, Y: s.l, Function: relu}, dnn.ActivationArgs{X: y, Y: y})
	return forward
}

func (s *suite) addTo(y, other tensor.Tensor) func() error {
	d := dnn.ElementwiseDesc{Op: dnn.AddTensors, A: s.l, B: other.Layout, C: s.l}
	forward, _ := calls(s.rig, dnn.NewElementwise, d, dnn.ElementwiseArgs{A: y, B: other, C: y})
	return forward
}

func (s *suite) convChain(taps int) chain {
	channels, other, residual := s.l.Dim(1), s.dx, s.dy
	w, bias := s.noise(dnn.ChannelsLast(s.dtype, channels, channels, taps, taps), -0.1, 0.1), s.parameter(channels, 1, 1)
	conv := dnn.ConvDesc{X: s.l, W: w.Layout, Y: s.l, Pad: []int{taps / 2, taps / 2}}
	d, a := s.batchNorm(false)
	fused, _ := calls(s.rig, dnn.NewFusion,
		dnn.FusionDesc{X: s.l, Y: s.l, Conv: &conv, ConvBias: bias.Layout, BatchNorm: &d, Residual: s.l, Activation: relu},
		dnn.FusionArgs{X: s.x, Y: s.y, W: w, ConvBias: bias, BatchNorm: a, Residual: residual})
	convolve, _ := calls(s.rig, dnn.NewConv, conv, dnn.ConvArgs{X: s.x, W: w, Y: other})
	a.X, a.Y = other, other
	normalise, _ := calls(s.rig, dnn.NewBatchNorm, d, a)
	separate := inTurn(convolve, s.addTo(other, bias), normalise, s.addTo(other, residual), s.activation(other))
	return chain{fmt.Sprintf("conv %d×%[1]d + bias + batchnorm + residual + ReLU", taps), fused, separate, [2]tensor.Tensor{s.y, other}}
}

func (s *suite) normChain(training bool) chain {
	d, a := s.batchNorm(training)
	fused, _ := calls(s.rig, dnn.NewFusion, dnn.FusionDesc{X: s.l, Y: s.l, BatchNorm: &d, Activation: relu}, dnn.FusionArgs{X: s.x, Y: s.y, BatchNorm: a})
	a.Y = s.dx
	normalise, _ := calls(s.rig, dnn.NewBatchNorm, d, a)
	name := "batchnorm + ReLU, inference"
	if training {
		name = "batchnorm + ReLU, training"
	}
	return chain{name, fused, inTurn(normalise, s.activation(a.Y)), [2]tensor.Tensor{s.y, a.Y}}
}

// backwardChain takes SiLU: at ReLU's corner, the two ways could rightly give different gradients.
func (s *suite) backwardChain() chain {
	silu := dnn.Nonlinearity{Op: dnn.SiLU}
	d, a := s.batchNorm(true)
	fusedDX := s.view(spare, s.l)
	_, fused := calls(s.rig, dnn.NewFusion,
		dnn.FusionDesc{X: s.l, Y: s.l, BatchNorm: &d, Activation: silu}, dnn.FusionArgs{X: s.x, DY: s.dy, DX: fusedDX, BatchNorm: a})
	_, activation := calls(s.rig, dnn.NewActivation, dnn.ActivationDesc{X: s.l, Y: s.l, Function: silu}, dnn.ActivationArgs{X: s.y, DY: s.dy, DX: s.dx})
	a.DY = s.dx
	forward, backward := calls(s.rig, dnn.NewBatchNorm, d, a)
	saved := sync.OnceValue(forward) // in the turn that is not timed
	return chain{"batchnorm + SiLU, backward", inTurn(saved, fused), inTurn(activation, backward), [2]tensor.Tensor{fusedDX, s.dx}}
}
