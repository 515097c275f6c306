package graph

import (
	"cmp"
	"context"
	"fmt"

	"github.com/shale-go/shale/graph/internal/archive"
	"github.com/shale-go/shale/hipgo"
)

// SaveConfig says what [Save] compiles for.
type SaveConfig struct {
	// Target is the kind of device, as [hipgo.TargetFor] gives it; none need be present.
	// If it is zero, it is that of the device that [Compile] would use.
	Target hipgo.Target
	// Samples are inputs in host memory whose kernels the file is sure to hold. If
	// the model has sizes or branches that depend on data, each is run on the CPU.
	Samples []Values
}

// Saved describes a saved program.
type Saved struct {
	// Version is that of the shale that saved it.
	Version string
	Target  hipgo.Target
	// Kernels counts its code objects. The CPU needs none.
	Kernels int
	// HostNodes is as [Program.HostNodes] gives it.
	HostNodes []string
	// Precision and Calibration are what its options gave it. The latter may be nil.
	Precision   Precision
	Calibration *Calibration
}

// Save compiles a model, and writes it with its weights and options to one file, which
// appears whole or not at all. [Load] reads that, and [Compile] makes it a program
// again, on any device. Of the options, those that name a device, threads, limits, a
// dump or an observer are not saved.
//
// For a GPU the file also holds the code objects, so that one of that architecture
// needs no compiler. Where sizes vary, those are the kernels that the Samples and
// many other shapes need. A run that needs another compiles it, or fails
// with [hipgo.ErrNoCompiler].
func Save(ctx context.Context, path string, m *Model, config SaveConfig, opts ...Option) (*Saved, error) {
	s, err := settingsFor(m, opts)
	if err != nil {
		return nil, err
	}
	if m.ahead == nil && m.proto.LiesIn(path) {
		return nil, fmt.Errorf("saving %s: %w: that file is a part of the model; name another", path, ErrInvalid)
	}
	w, err := archive.Create(path) // first, since compiling can take minutes
	if err != nil {
		return nil, fmt.Errorf("saving %s: %w", path, err)
	}
	defer w.Close()
	if config.Target == (hipgo.Target{}) {
		if config.Target, err = s.target(); err != nil {
			return nil, err
		}
	}
	ahead, err := compileAhead(ctx, m, *s, config)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if err := writeSaved(w, m, s.lasting, ahead); err != nil {
		return nil, fmt.Errorf("saving %s: %w", path, err)
	}
	return ahead.describe(s.lasting), nil
}

func (s *settings) target() (hipgo.Target, error) {
	if s.device != nil {
		return s.device.Target(), nil
	}
	device, err := hipgo.Open("auto", hipgo.WithThreads(s.threads))
	if err != nil {
		return hipgo.Target{}, err
	}
	return device.Target(), device.Close()
}

// Saved describes the saved program that m was loaded from. It is nil for an ONNX file.
func (m *Model) Saved() *Saved {
	if m.ahead == nil {
		return nil
	}
	return m.ahead.describe(m.options)
}

// Bundle returns the code objects of a saved program, or nil. [Compile] uses them
// unasked; they are for [hipgo.WithBundle], if the caller opens the device "auto".
func (m *Model) Bundle() *hipgo.Bundle {
	if m.ahead == nil {
		return nil
	}
	return &m.ahead.bundle
}
