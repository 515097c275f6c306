package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// modelFlags are those of a verb that runs one model.
type modelFlags struct {
	compileFlags
	shapes shapeFlags
	inputs inputFlags
	tune   bool
}

func (f *modelFlags) register(cmd *cobra.Command) {
	f.registerInputs(cmd)
	cmd.Flags().BoolVar(&f.tune, "exhaustive-tune", false, "first do what the verb tune does")
}

func (f *modelFlags) registerInputs(cmd *cobra.Command) {
	f.compileFlags.register(cmd)
	f.shapes.register(cmd.Flags())
	f.inputs.register(cmd)
}

// A job is a model with its inputs, ready to compile.
type job struct {
	model   *graph.Model
	ports   []graph.Port // its inputs, with the sizes that the flags give
	inputs  graph.Values
	seeded  bool // whether any input was made up
	device  *hipgo.Device
	shapes  []graph.Option
	loading time.Duration // that the model took
	// calibration is nil without --int8.
	calibration *graph.Calibration
}

// load reads a model and the inputs that the flags give. With seed, it makes the others.
func (f *modelFlags) load(path string, seed bool) (j *job, err error) {
	j, start := &job{}, time.Now()
	if j.model, err = f.shapes.limits.load(path); err != nil {
		return nil, err
	}
	j.loading = time.Since(start)
	if j.ports, err = f.shapes.ports(j.model); err != nil {
		return nil, err
	}
	if j.model.Saved() == nil { // fixing a saved program's sizes would call for other kernels
		j.shapes = shapeOptions(j.model, j.ports)
	}
	if j.inputs, err = f.inputs.read(j.ports); err != nil || !seed {
		return j, err
	}
	given := len(j.inputs)
	err = f.inputs.seed(j.inputs, j.ports)
	j.seeded = len(j.inputs) > given
	return j, err
}

// prepare loads a job, and opens its device, which the caller must close.
func (f *modelFlags) prepare(ctx context.Context, path string, seed bool) (*job, error) {
	j, err := f.load(path, seed)
	if err != nil {
		return nil, err
	}
	if j.device, err = f.openDevice(hipgo.WithBundle(j.model.Bundle())); err != nil {
		return nil, err
	}
	if err = requireAll(j.inputs, j.ports); err == nil {
		err = f.calibrate(ctx, j)
	}
	if err == nil {
		err = f.tuneIfAsked(ctx, j.device, path)
	}
	if err != nil {
		return nil, errors.Join(err, j.device.Close())
	}
	return j, nil
}

// calibrate does what --int8 asks. The reference is never quantised.
func (f *modelFlags) calibrate(ctx context.Context, j *job) (err error) {
	quantizer := f.precision.int8
	if f.device == referenceDevice {
		return quantizer.check()
	}
	if quantizer.on && j.seeded && quantizer.dir == "" {
		fmt.Fprintln(os.Stderr, "shale: calibrating on seeded inputs, which is good only for timing")
		if !quantizer.asked("max-error") {
			quantizer.config.MaxError = math.Inf(1)
		}
	}
	j.calibration, err = quantizer.calibrate(ctx, j.model, batchesOf(j.inputs, j.ports), append(slices.Clip(j.shapes), graph.WithThreads(f.threads))...)
	return err
}

// options returns those that the job adds to the flags'.
func (j *job) options() []graph.Option { return append(calibrationOptions(j.calibration), j.shapes...) }

func (f *modelFlags) tuneIfAsked(ctx context.Context, dev *hipgo.Device, path string) error {
	if !f.tune {
		return nil
	}
	f.tuning.create = true
	if _, err := f.tuning.open(); err != nil {
		return err
	}
	tuner := tuneFlags{subjectFlags: subjectFlags{modelFlags: *f}}
	return tuner.tuneAll(ctx, dev, []string{path}, &tuneReport{out: os.Stderr, errs: os.Stderr})
}

func (f *modelFlags) compileJob(j *job, more ...graph.Option) (*graph.Program, error) {
	return f.compile(j.device, j.model, j.inputs, append(more, j.options()...)...)
}

// explain adds a remedy to the error of made-up inputs, or of a saved program that lacks a kernel.
func (j *job) explain(err error) error {
	if j.seeded && (errors.Is(err, graph.ErrShape) || errors.Is(err, tensile.ErrIndex)) {
		return fmt.Errorf("%w\nInputs were seeded, and the sizes are %s. Set others with --dim, or pass real inputs",
			err, cmp.Or(printable(coverFor(j.model.Inputs(), j.inputs)), "the declared ones"))
	}
	saved := j.model.Saved()
	if saved == nil || !errors.Is(err, hipgo.ErrNoCompiler) {
		return err
	}
	flags := "--arch " + j.device.Target().Arch
	if cover := coverFor(j.model.Inputs(), j.inputs); cover != "" {
		flags += " --cover " + printable(cover)
	}
	return fmt.Errorf("%w\nTo need no compiler here, run shale compile with %s, where there is one. "+
		"If sizes or branches depend on the inputs' values, give it the same --input or --input-dir too", err, flags)
}
