package graph

import (
	"fmt"
	"math"
	"slices"

	"github.com/shale-go/shale/graph/internal/archive"
	"github.com/shale-go/shale/graph/internal/calibrate"
	"github.com/shale-go/shale/graph/internal/ir"
)

// A Calibration says how to run a model's layers in 8 bits. It is immutable, and comes from [Calibrate].
type Calibration struct{ kept calibration }

// A CalibratedLayer is a convolution or a matrix product with constant weights.
type CalibratedLayer struct {
	// Nodes names its node, or several that the compiler has merged. Where nodes share a
	// name, the second has "#2" after it, and so on.
	Nodes []string
	// Error is the root mean square of what 8 bits add to its result, over that of the result.
	// Effect is the [Calibration.OutputError] that it alone causes. Two inputs give both.
	Error, Effect float64
	// Float says that it stays float32.
	Float bool
}

// Layers returns the layers in the order in which they run.
func (c *Calibration) Layers() []CalibratedLayer {
	layers := make([]CalibratedLayer, len(c.kept.Layers))
	for i, l := range c.kept.Layers {
		layers[i] = CalibratedLayer{Nodes: slices.Clone(l.Nodes), Error: l.Error, Effect: l.Effect, Float: l.Float}
	}
	return layers
}

// OutputError returns the quantised model's error on the samples, in its worst float output: the
// root mean square of the differences from float32, over that output's standard deviation.
// With no floats to compare, it is the share of the elements, or of the outputs' sizes, that change.
func (c *Calibration) OutputError() float64 { return c.kept.Error }

// WithCalibration runs layers in 8 bits, as c says; nil undoes a saved program's. What
// stays in floats follows [WithPrecision]. [WithoutOptimization] overrides it.
func WithCalibration(c *Calibration) Option {
	return func(s *settings) {
		if s.Calibration = nil; c != nil {
			s.Calibration = &c.kept
		}
	}
}

// calibrationVersion changes if the meaning of a calibration's fields does.
const calibrationVersion = 1

// calibration is part of [lasting].
type calibration struct {
	Version int     `json:"version"`
	Error   float64 `json:"error"`
	Layers  []layer `json:"layers"`
}

type layer struct {
	Nodes  []string        `json:"nodes"`
	Error  float64         `json:"error"`
	Effect float64         `json:"effect"`
	Float  bool            `json:"float,omitempty"`
	Grid   *calibrate.Grid `json:"grid"`
	// Weights is their fingerprint, or 0 if the file has none.
	Weights float64 `json:"weights"`
}

// check is for one that was read from a file.
func (c *calibration) check() error {
	switch {
	case c == nil:
	case c.Version != calibrationVersion:
		return fmt.Errorf("%w: the program's calibration has version %d, and this shale knows %d", ErrUnsupported, c.Version, calibrationVersion)
	case slices.ContainsFunc(c.Layers, func(l layer) bool { return len(l.Nodes) == 0 || l.Grid == nil || !l.Grid.Valid() }):
		return archive.Damaged("its calibration is malformed")
	}
	return nil
}

// gridsOf returns, by node, the grids of all the layers or only of those in 8 bits.
func gridsOf(layers []layer, all bool) map[string]*calibrate.Grid {
	grids := map[string]*calibrate.Grid{}
	for _, l := range layers {
		for _, name := range l.Nodes {
			if all || !l.Float {
				grids[name] = l.Grid
			}
		}
	}
	return grids
}

func (c *calibration) quantize(g *ir.Graph) {
	ir.Rethrow(c.checkModel(calibrate.Layers(g)))
	calibrate.Quantize(g, gridsOf(c.Layers, false))
}

// checkModel refuses another model's layers. Exporters repeat names, so it also compares
// the weights of the last layer that it knows, which any training changes.
func (c *calibration) checkModel(layers []*calibrate.Layer) error {
	for _, l := range slices.Backward(layers) {
		if i := slices.IndexFunc(c.Layers, func(known layer) bool { return slices.Equal(known.Nodes, l.Names) }); i >= 0 {
			if want := c.Layers[i].Weights; want == 0 || math.Abs(l.Fingerprint()-want) < 1e-4 {
				return nil
			}
			return fmt.Errorf("%w: the calibration is another model's, or for other outputs: its layer %q has other weights", ErrName, l.Names[0])
		}
	}
	known := gridsOf(c.Layers, true) // other options may have merged the layers differently
	if len(layers) > 0 && !slices.ContainsFunc(layers, func(l *calibrate.Layer) bool { return known[l.Names[0]] != nil }) {
		return fmt.Errorf("%w: the calibration is another model's: it has no layer %q", ErrName, layers[0].Names[0])
	}
	return nil
}
