package graph

import (
	"context"
	"errors"
	"fmt"

	"github.com/shale-go/shale/graph/internal/exec"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// Values are the inputs or the outputs of a run, by name. An optional that is
// absent is nil; among the inputs it may be left out.
type Values map[string]tensor.Value

// A Program is a model compiled for one device. Any number of goroutines may
// run it at once, and they share its weights.
type Program struct {
	exec            *exec.Program
	ownDevice       *hipgo.Device // nil if the device is the caller's
	inputs, outputs []Port
}

// Inputs returns the inputs that a run must be given, in the model's order.
func (p *Program) Inputs() []Port { return clonePorts(p.inputs) }

// Outputs returns the outputs in the model's order, with the types and shapes
// that the compiler has worked out.
func (p *Program) Outputs() []Port { return clonePorts(p.outputs) }

// Device returns the device that p runs on.
func (p *Program) Device() *hipgo.Device { return p.exec.Device }

// ArenaBytes returns the most memory that a finished run has needed for the values
// between its inputs and outputs. Each run in progress has its own.
func (p *Program) ArenaBytes() int { return p.exec.ArenaBytes() }

// HostNodes describes the nodes that have no kernel, and run in plain Go. A GPU
// waits for each, and its data is copied to the host and back.
func (p *Program) HostNodes() []string {
	var nodes []string
	for _, node := range p.exec.OnHost {
		nodes = append(nodes, node.String())
	}
	return nodes
}

// Run computes the outputs, and returns them in new Go memory. The inputs may
// have any strides, and lie on the host or on p's device. If ctx ends first,
// Run stops and returns its error.
func (p *Program) Run(ctx context.Context, in Values) (Values, error) {
	out := make(Values, len(p.outputs))
	if err := p.exec.Run(ctx, in, out, nil); err != nil {
		return nil, err
	}
	return out, nil
}

// RunInto is [Program.Run] with the caller's own outputs. Each must be a dense
// tensor of the right type and shape, on the host or on p's device, that
// overlaps no input and no other output. Any that out lacks is added to it, in
// Go memory, so the same map can serve the next run of that shape. A sequence
// or an optional is always replaced, in new Go memory.
//
// With all its outputs given, a run of a recent shape allocates nothing. Work on
// the inputs must be finished before the call, and the outputs are when it
// returns. After an error their content is undefined.
func (p *Program) RunInto(ctx context.Context, in, out Values) error {
	if out == nil {
		return fmt.Errorf("%w: the map of outputs is nil; make one, or call Run", ErrInvalid)
	}
	return p.exec.Run(ctx, in, out, nil)
}

// Close waits for the runs in progress, and frees p's memory and any device that
// it opened. Closing it again, or closing nil, does nothing.
func (p *Program) Close() error {
	if p == nil {
		return nil
	}
	return errors.Join(p.exec.Close(), p.closeDevice())
}

func (p *Program) closeDevice() error {
	if p.ownDevice == nil {
		return nil
	}
	return p.ownDevice.Close()
}
