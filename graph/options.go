package graph

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// An Option changes how [Compile] works. [Load], [Save] and [Calibrate] take those that concern
// them too. Of two that set the same thing the later holds, and nil changes nothing.
type Option func(*settings)

type settings struct {
	lasting
	device      *hipgo.Device
	limits      Limits
	threads     int
	bundle      *hipgo.Bundle
	dump        io.Writer
	planOptions []tensile.Option
	onLayers    func(*ir.Graph) // a pass of Calibrate's
}

// lasting holds the settings that decide what a program computes. A saved program
// keeps them as JSON, so a field's tag and meaning never change, and it is left
// out while zero: a release refuses a file with a field that it does not know.
type lasting struct {
	Shapes      map[string][]int `json:"shapes,omitempty"`
	Outputs     []string         `json:"outputs,omitempty"`
	Unoptimized bool             `json:"unoptimized,omitempty"`
	Unpaired    bool             `json:"unpaired,omitempty"`
	Precision   Precision        `json:"precision,omitempty"`
	Calibration *calibration     `json:"calibration,omitempty"`
}

// WithDevice compiles for a device, which the caller must keep open for as long
// as the program. Without it, the program opens the device "auto" and owns it.
func WithDevice(device *hipgo.Device) Option { return func(s *settings) { s.device = device } }

// WithThreads sets how many threads a run on the CPU may use; 0 means all. It
// cannot be combined with [WithDevice]: give [hipgo.WithThreads] to that device.
func WithThreads(n int) Option { return func(s *settings) { s.threads = n } }

// WithInputShape fixes the shape of an input, in place of what the model
// declares. A size of -1 lets that axis vary. An input whose rank the model does
// not declare needs it. For a sequence, it is the shape of every tensor.
func WithInputShape(name string, shape ...int) Option {
	shape = slices.Clone(shape)
	return func(s *settings) {
		if s.Shapes == nil {
			s.Shapes = map[string][]int{}
		}
		s.Shapes[name] = shape
	}
}

// WithOutputs makes the program give those values in place of the model's outputs,
// and compute nothing that they do not need. They are outputs of any of [Model.Nodes].
func WithOutputs(names ...string) Option {
	names = slices.Clone(names)
	return func(s *settings) { s.Outputs = names }
}

// WithoutOptimization runs the operators as the model spells them, with no
// folding or fusion: a reference for checking the compiler.
func WithoutOptimization() Option { return func(s *settings) { s.Unoptimized = true } }

// WithoutPairing keeps a CPU from using [tensile.WithPaired]. Products are then slower, but each
// result's rounding follows its own terms, and no other row of the batch.
func WithoutPairing() Option { return func(s *settings) { s.Unpaired = true } }

// WithPlanOptions passes opts to every plan that the program makes. That is how
// to attach tuning results:
//
//	graph.WithPlanOptions(tensile.WithStore(tunedb.Open("")))
func WithPlanOptions(opts ...tensile.Option) Option {
	opts = slices.Clone(opts)
	return func(s *settings) { s.planOptions = append(s.planOptions, opts...) }
}

// WithDump writes the compiler's instructions to w as imported, and again after
// each pass. The text is for people, and may change in any release.
func WithDump(w io.Writer) Option { return func(s *settings) { s.dump = w } }

func settingsFor(m *Model, opts []Option) (*settings, error) {
	if m == nil || m.proto == nil {
		return nil, fmt.Errorf("%w: there is no model; get one from Load", ErrInvalid)
	}
	s := &settings{lasting: m.options, limits: m.limits}
	s.Shapes = maps.Clone(s.Shapes)
	s.apply(opts)
	return s, s.check(m)
}

func (s *settings) apply(opts []Option) {
	for _, option := range opts {
		if option != nil {
			option(s)
		}
	}
}

func (s *settings) check(m *Model) error {
	if s.device != nil && s.threads != 0 {
		return fmt.Errorf("%w: WithThreads cannot change a device; open that with hipgo.WithThreads", ErrInvalid)
	}
	if s.Calibration != nil && s.Calibration.Version == 0 {
		return fmt.Errorf("%w: the calibration is empty; get one from Calibrate", ErrInvalid)
	}
	inputs := m.Inputs()
	for name, shape := range s.Shapes {
		if !slices.ContainsFunc(inputs, func(p Port) bool { return p.Name == name }) {
			return fmt.Errorf("%w: the model has no input %q to give a shape; its inputs are %q", ErrName, name, inputs)
		}
		if slices.ContainsFunc(shape, func(size int) bool { return size < -1 }) {
			return fmt.Errorf("input %q: %w: %v has a negative size other than -1", name, ErrShape, shape)
		}
	}
	return errors.Join(s.limits.check(), s.Precision.check(ErrInvalid), m.checkValues(s.Outputs))
}

// checkValues refuses a name that is neither a node's output nor the model's.
func (m *Model) checkValues(names []string) error {
	if len(names) == 0 {
		return nil
	}
	known := map[string]bool{}
	for _, n := range m.proto.Graph.Nodes {
		for _, name := range n.Outputs {
			known[name] = name != ""
		}
	}
	for _, out := range m.proto.Graph.Outputs {
		known[out.Name] = true
	}
	for _, name := range names {
		if !known[name] {
			return fmt.Errorf("%w: no node of the model computes %q", ErrName, name)
		}
	}
	return nil
}
