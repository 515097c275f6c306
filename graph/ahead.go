package graph

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/shale-go/shale/graph/internal/cover"
	"github.com/shale-go/shale/graph/internal/exec"
	"github.com/shale-go/shale/hipgo"
)

// ahead is what compiling a model ahead of time gives: a saved program's disposable part.
type ahead struct {
	version   string
	bundle    hipgo.Bundle
	tuning    map[string]string // the entries of the Store that chose the kernels
	hostNodes []string
}

func (a *ahead) describe(options lasting) *Saved {
	saved := &Saved{
		Version: a.version, Target: a.bundle.Target, Kernels: len(a.bundle.Code), HostNodes: slices.Clone(a.hostNodes),
		Precision: cmp.Or(options.Precision, Float32),
	}
	if options.Calibration != nil {
		saved.Calibration = &Calibration{*options.Calibration}
	}
	return saved
}

// compileAhead rehearses runs on a device that is not there, and compiles the kernels that they ask for.
func compileAhead(ctx context.Context, m *Model, s settings, config SaveConfig) (*ahead, error) {
	a := &ahead{version: version(), bundle: hipgo.Bundle{Target: config.Target}}
	onHost := s
	onHost.device = hipgo.Host()
	if !config.Target.IsGPU() {
		p, err := compile(ctx, m, &onHost)
		if err != nil {
			return nil, err
		}
		a.hostNodes = p.HostNodes()
		return a, p.Close()
	}

	recorder, err := hipgo.NewRecorder(config.Target)
	if err != nil {
		return nil, err
	}
	s.device = recorder.Device()
	defer s.device.Close()
	tuning := s.attachTuning(m)
	p, err := compile(ctx, m, &s)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	onHost.dump = nil
	if err := p.rehearseSamples(ctx, m, &onHost, config.Samples); err != nil {
		return nil, err
	}
	err = cover.Sweep(ctx, p.exec, recorder, axisNames(p.inputs))
	if err != nil && len(config.Samples) == 0 {
		return nil, fmt.Errorf("no shapes were found that the model takes, so it needs a sample of its inputs: %w", err)
	}
	bundle, err := recorder.Bundle(ctx)
	if err != nil {
		return nil, err
	}
	a.bundle, a.tuning, a.hostNodes = *bundle, tuning.used, p.HostNodes()
	return a, nil
}

func (p *Program) rehearseSamples(ctx context.Context, m *Model, onHost *settings, samples []Values) error {
	scriptOf := func(in Values) (exec.Script, error) { return p.exec.Shapes(in) }
	if len(samples) > 0 && p.exec.NeedsTrace() {
		cpu, err := compile(ctx, m, onHost)
		if err != nil {
			return err
		}
		defer cpu.Close()
		scriptOf = func(in Values) (exec.Script, error) { return cpu.exec.Trace(ctx, in) }
	}
	for i, sample := range samples {
		script, err := scriptOf(sample)
		if err == nil {
			err = p.exec.Rehearse(ctx, script)
		}
		if err != nil {
			return fmt.Errorf("sample %d of %d: %w", i+1, len(samples), err)
		}
	}
	return nil
}

func axisNames(inputs []Port) map[cover.Axis]string {
	names := map[cover.Axis]string{}
	for _, port := range inputs {
		for index, dim := range port.Shape {
			if dim.Name != "" && !port.Sequence && !port.Optional {
				names[cover.Axis{Input: port.Name, Index: index}] = dim.Name
			}
		}
	}
	return names
}
