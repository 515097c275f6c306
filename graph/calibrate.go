package graph

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/shale-go/shale/graph/internal/calibrate"
	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// CalibrateConfig says what [Calibrate] learns from, and how much it may lose.
type CalibrateConfig struct {
	// Samples are typical inputs, in host memory. A few dozen that differ are enough.
	Samples []Values
	// KeepFloat names layers that must stay float32, as [CalibratedLayer] does.
	KeepFloat []string
	// MaxError bounds [Calibration.OutputError]: the layers that add most to it stay
	// float32, until it is met. +Inf quantises them all. Zero aims at 0.04, but gives up
	// no more than a quarter of the layers for that.
	MaxError float64
}

// Calibrate finds how to run a model's float32 convolutions and matrix products in 8
// bits, by running it on the CPU. Give the result to [WithCalibration], for any device.
// Of the options, only the inputs' shapes, the outputs, the limits and the threads matter.
func Calibrate(ctx context.Context, m *Model, config CalibrateConfig, opts ...Option) (*Calibration, error) {
	s, err := settingsFor(m, opts)
	if err != nil {
		return nil, err
	}
	if len(config.Samples) == 0 || !(config.MaxError >= 0) {
		return nil, fmt.Errorf("%w: calibration needs a sample, and a MaxError of 0 or more; it has %d and %v",
			ErrInvalid, len(config.Samples), config.MaxError)
	}
	c := calibrator{model: m, samples: config.Samples}
	c.settings = settings{lasting: lasting{Shapes: s.Shapes, Outputs: s.Outputs}, device: s.device, limits: s.limits}
	if s.device == nil || s.device.Target().IsGPU() {
		if c.settings.device, err = hipgo.Open("cpu", hipgo.WithThreads(s.threads)); err != nil {
			return nil, err
		}
		defer c.settings.device.Close()
	}
	if err := c.survey(ctx, config.KeepFloat); err != nil {
		return nil, err
	}
	if err := c.tryLayers(ctx); err != nil {
		return nil, err
	}
	if err := c.keepWorst(ctx, config.MaxError); err != nil {
		return nil, err
	}
	return &Calibration{c.calibration}, nil
}

type calibrator struct {
	calibration
	model    *Model
	settings settings
	samples  []Values
	exact    []Values // the float32 outputs
}

// compile makes the program with a pass that sees its layers.
func (c *calibrator) compile(ctx context.Context, pass func(*ir.Graph)) (*Program, error) {
	s := c.settings
	s.onLayers = pass
	return compile(ctx, c.model, &s)
}

// runSamples visits that program's outputs for each sample.
func (c *calibrator) runSamples(ctx context.Context, pass func(*ir.Graph), visit func(sample int, out Values)) error {
	p, err := c.compile(ctx, pass)
	if err != nil {
		return err
	}
	defer p.Close()
	for i, sample := range c.samples {
		out, err := p.Run(ctx, sample)
		if err != nil {
			return fmt.Errorf("sample %d of %d: %w", i+1, len(c.samples), err)
		}
		visit(i, out)
	}
	return nil
}

func (c *calibrator) survey(ctx context.Context, keepFloat []string) error {
	var survey calibrate.Survey
	err := c.runSamples(ctx, survey.Attach, func(_ int, out Values) {
		survey.Take(out)
		c.exact = append(c.exact, out)
	})
	if err != nil {
		return err
	}
	if len(survey.Layers) == 0 {
		return fmt.Errorf("%w: the model has no float32 convolution or product with constant weights to quantise", ErrUnsupported)
	}
	c.Version = calibrationVersion
	for i, l := range survey.Layers {
		grid, err := survey.Grid(l)
		if err != nil {
			return err
		}
		kept := slices.ContainsFunc(l.Names, func(name string) bool { return slices.Contains(keepFloat, name) })
		c.Layers = append(c.Layers, layer{Nodes: l.Names, Float: kept, Grid: grid, Weights: survey.Fingerprints[i]})
	}
	grids := gridsOf(c.Layers, true)
	for _, name := range keepFloat {
		if grids[name] == nil {
			return fmt.Errorf("%w: there is no layer %q to keep in float; the first is %q", ErrName, name, c.Layers[0].Nodes[0])
		}
	}
	return nil
}

// tryLayers finds each layer's error and effect. That takes a run for each, so it uses few inputs.
func (c *calibrator) tryLayers(ctx context.Context) error {
	trial := calibrate.Trial{Grids: gridsOf(c.Layers, true)}
	p, err := c.compile(ctx, trial.Attach)
	if err != nil {
		return err
	}
	defer p.Close()
	run := func(sample Values, layer int) (Values, error) {
		in := maps.Clone(sample)
		in[calibrate.Switch] = tensor.Scalar(float32(layer))
		return p.Run(ctx, in)
	}
	effects := make([]calibrate.Distance, len(c.Layers))
	for i := range effects {
		effects[i] = calibrate.Distance{}
	}
	for _, sample := range c.few() {
		exact, err := run(sample, -1)
		if err != nil { // the first axis was no batch
			sample = c.samples[0]
			if exact, err = run(sample, -1); err != nil {
				return err
			}
		}
		trial.Take(exact)
		for i := range c.Layers {
			out, err := run(sample, i)
			if err != nil {
				return err
			}
			for name, want := range exact {
				effects[i].Add(name, out[name], want)
			}
		}
	}
	for i := range c.Layers {
		c.Layers[i].Error, c.Layers[i].Effect = trial.Error(i), effects[i].Worst()
	}
	return nil
}

// few returns the first input of the samples and the last, cutting batches apart if they seem to be such.
func (c *calibrator) few() []Values {
	first, last := maps.Clone(c.samples[0]), maps.Clone(c.samples[len(c.samples)-1])
	cut := false
	for _, port := range c.model.Inputs() {
		x, _ := first[port.Name].(tensor.Tensor)
		y, _ := last[port.Name].(tensor.Tensor)
		if len(port.Shape) > 1 && !port.Shape[0].Fixed() && min(x.Rank(), y.Rank()) > 1 && min(x.Dim(0), y.Dim(0)) > 0 {
			first[port.Name], last[port.Name] = x.Slice(0, 0, 1, 1), y.Slice(0, y.Dim(0)-1, 1, 1)
			cut = cut || y.Dim(0) > 1
		}
	}
	if len(c.samples) == 1 && !cut {
		return []Values{first}
	}
	return []Values{first, last}
}

// keepWorst leaves layers in float32 until the limit is met, those with the largest effect first.
func (c *calibrator) keepWorst(ctx context.Context, limit float64) error {
	var worst []*layer
	for i, l := range c.Layers {
		if !l.Float {
			worst = append(worst, &c.Layers[i])
		}
	}
	slices.SortStableFunc(worst, func(a, b *layer) int { return cmp.Compare(b.Effect, a.Effect) })
	spared := 0 // layers that stay in 8 bits, whatever the error
	if limit == 0 {
		limit, spared = 0.04, len(worst)-len(worst)/4
	}
	for fewest := 1; ; fewest += 1 + fewest/2 { // growing, in case the effects mislead
		distance := calibrate.Distance{}
		err := c.runSamples(ctx, c.quantize, func(sample int, out Values) {
			for name, v := range out {
				distance.Add(name, v, c.exact[sample][name])
			}
		})
		if c.Error = distance.Worst(); err != nil || c.Error <= limit || len(worst) == spared {
			return err
		}
		// Independent errors add as their squares.
		excess := 0.0
		for _, l := range worst {
			excess += l.Effect * l.Effect * (1 - limit*limit/(c.Error*c.Error))
		}
		for kept := 0; len(worst) > spared && (kept < fewest || excess > 0); kept++ {
			l := worst[0]
			l.Float, excess, worst = true, excess-l.Effect*l.Effect, worst[1:]
		}
	}
}
