package graph

import (
	"context"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// Values are the inputs or outputs of a run, by name.
type Values map[string]tensor.Value

// A Program is a compiled model.
type Program struct {
	device          *hipgo.Device
	inputs, outputs []Port
}

// A Timing is what one instruction of a program took.
type Timing struct {
	// Kind names the instruction, such as "conv", "matmul" or "map".
	Kind string
	// Nodes names the model's nodes whose work it does.
	Nodes []string
	// Inputs and Outputs are the layouts that it reads and writes.
	Inputs, Outputs []tensor.Layout
	Time            time.Duration
}

// Compile compiles a model.
func Compile(_ *Model, _ ...Option) (*Program, error) { return nil, ErrUnsupported }

// Inputs returns the inputs.
func (p *Program) Inputs() []Port { return clonePorts(p.inputs) }

// Outputs returns the outputs.
func (p *Program) Outputs() []Port { return clonePorts(p.outputs) }

// Device returns the device that p runs on.
func (p *Program) Device() *hipgo.Device { return p.device }

// Run returns new outputs in Go memory.
func (p *Program) Run(_ context.Context, _ Values) (Values, error) { return nil, ErrUnsupported }

// RunInto writes to the dense tensors of out, on the host or the device. It
// adds to out, in Go memory, any output that out lacks.
func (p *Program) RunInto(_ context.Context, _, _ Values) error { return ErrUnsupported }

// Profile runs p once and times each instruction, in order.
func (p *Program) Profile(_ context.Context, _ Values) ([]Timing, error) { return nil, ErrUnsupported }

// Close waits for the runs in progress, and frees p.
func (p *Program) Close() error { return nil }
