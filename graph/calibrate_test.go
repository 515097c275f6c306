package graph_test

import (
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

var onHost = graph.WithDevice(hipgo.Host())

// A specimen is a model with an input x, samples of it, and another value of it.
type specimen struct {
	builder *graph.Builder
	model   *graph.Model
	samples []graph.Values
	unseen  graph.Values
}

func newSpecimen(t *testing.T, build func(s sketch, x graph.Ref) graph.Ref, shape ...int) specimen {
	t.Helper()
	s := newSketch()
	p := specimen{builder: s.gives(build(s, s.floats("x", slices.Concat([]int{-1}, shape[1:])...)))}
	var err error
	if p.model, err = p.builder.Model(); err != nil {
		t.Fatal(err)
	}
	for range 4 {
		p.samples = append(p.samples, graph.Values{"x": noise(s.random, shape...)})
	}
	p.unseen = graph.Values{"x": noise(s.random, shape...)}
	return p
}

func (p specimen) calibrate(t *testing.T, config graph.CalibrateConfig) *graph.Calibration {
	t.Helper()
	config.Samples = p.samples
	c, err := graph.Calibrate(t.Context(), p.model, config, onHost)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func residualBlock(s sketch, x graph.Ref) graph.Ref {
	x = s.op("Relu", s.convolved(x, 3, 8))
	grouped := s.Op("Conv", graph.Attrs{"group": 2}, s.op("Relu", s.convolved(x, 8, 16)), s.weights(8, 8, 1, 1))
	return s.op("Add", grouped, x)
}

// downsampling has a pool before its layers, and a layer on its shortcut.
func downsampling(s sketch, x graph.Ref) graph.Ref {
	x = s.Op("MaxPool", graph.Attrs{"kernel_shape": []int{3, 3}, "pads": []int{1, 1, 1, 1}}, s.op("Relu", s.convolved(x, 3, 8)))
	return s.op("Add", s.convolved(s.op("Relu", s.convolved(x, 8, 8)), 8, 16), s.convolved(x, 8, 16))
}

// outliers has channels of very different sizes, which the next layer's weights undo.
func outliers(s sketch, x graph.Ref) graph.Ref {
	sizes := tensor.From(slices.Concat([]float32{1000, 0.001}, slices.Repeat([]float32{1}, 14)))
	hidden := s.op("Mul", s.affine(x, 16, 16), s.Constant(sizes))
	return s.op("MatMul", hidden, s.op("Div", s.weights(16, 8), s.Constant(sizes.Reshape(16, 1))))
}

func projections(s sketch, x graph.Ref) graph.Ref {
	return s.op("MatMul", s.affine(x, 16, 8), s.transpose(s.affine(x, 16, 8), 0, 2, 1))
}

func TestCalibratedModelsAreClose(t *testing.T) {
	for name, c := range map[string]struct {
		specimen
		layers int
	}{
		"residual block": {newSpecimen(t, residualBlock, 4, 3, 12, 12), 3},
		"downsampling":   {newSpecimen(t, downsampling, 4, 3, 12, 12), 4},
		"outliers":       {newSpecimen(t, outliers, 200, 16), 2},
		"projections":    {newSpecimen(t, projections, 20, 10, 16), 1},
	} {
		t.Run(name, func(t *testing.T) {
			calibration := c.calibrate(t, graph.CalibrateConfig{MaxError: math.Inf(1)})
			if e := calibration.OutputError(); len(calibration.Layers()) != c.layers || e == 0 || e > 0.04 {
				t.Errorf("the error is %v, and the layers %v", e, calibration.Layers())
			}
			want := mustRun(t, mustCompile(t, c.builder, hipgo.Host()), c.unseen)
			onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
				if dev.Target().IsGPU() && testing.Short() {
					t.Skip("the simulator compiles slowly")
				}
				for _, rest := range []graph.Precision{graph.Float32, graph.Float16} {
					var dump strings.Builder
					p := mustCompile(t, c.builder, dev, graph.WithCalibration(calibration), graph.WithPrecision(rest), graph.WithDump(&dump))
					wantAlike(t, mustRun(t, p, c.unseen), want, 0.04)
					last := dump.String()[strings.LastIndex(dump.String(), "# after"):]
					if got := strings.Count(last, " uint8["); got < c.layers {
						t.Errorf("%d values are bytes, want %d:\n%s", got, c.layers, last)
					}
					if wide := regexp.MustCompile(`(?m) int32\[.* = conv|float32\[.* = pool`).FindString(last); wide != "" {
						t.Errorf("this is stored in more bytes than it needs: %s\n%s", wide, last)
					}
				}
			})
		})
	}
}

func floatLayers(c *graph.Calibration) (kept []bool) {
	for _, l := range c.Layers() {
		kept = append(kept, l.Float)
	}
	return kept
}

func TestCalibrationKeepsLayersInFloat(t *testing.T) {
	// The second layer's result hardly counts.
	p := newSpecimen(t, func(s sketch, x graph.Ref) graph.Ref {
		return s.op("Add", s.affine(s.op("Neg", x), 16, 8), s.scaled(s.affine(x, 16, 8), 0.01))
	}, 50, 16)
	all := p.calibrate(t, graph.CalibrateConfig{})
	layers := all.Layers()
	if ratio := layers[0].Effect / layers[1].Effect; ratio < 30 || ratio > 300 || layers[1].Error < 1e-3 || layers[1].Error > 0.05 {
		t.Errorf("the layers are %v", layers)
	}
	for _, c := range []struct {
		config graph.CalibrateConfig
		want   []bool
	}{
		{graph.CalibrateConfig{}, []bool{false, false}},
		{graph.CalibrateConfig{KeepFloat: layers[1].Nodes}, []bool{false, true}},
		{graph.CalibrateConfig{MaxError: all.OutputError() / 5}, []bool{true, false}},
		{graph.CalibrateConfig{MaxError: 1e-12}, []bool{true, true}},
	} {
		if got := floatLayers(p.calibrate(t, c.config)); !slices.Equal(got, c.want) {
			t.Errorf("%+v keeps %v, want %v", c.config, got, c.want)
		}
	}
}

func TestCalibrationMeasuresLabelsAndSequences(t *testing.T) {
	for name, attrs := range map[string]graph.Attrs{"ArgMax": {"axis": 1}, "SequenceConstruct": nil} {
		p := newSpecimen(t, func(s sketch, x graph.Ref) graph.Ref { return s.Op(name, attrs, s.affine(x, 16, 32)) }, 500, 16)
		if e := p.calibrate(t, graph.CalibrateConfig{MaxError: math.Inf(1)}).OutputError(); e < 1e-3 || e > 0.1 {
			t.Errorf("after %s the error is %v", name, e)
		}
		if kept := floatLayers(p.calibrate(t, graph.CalibrateConfig{MaxError: 1e-4})); !kept[0] {
			t.Errorf("after %s, MaxError kept no layer in float", name)
		}
	}
}

func TestCalibrationNoticesSizesThatChange(t *testing.T) {
	p := newSpecimen(t, func(s sketch, x graph.Ref) graph.Ref { return s.op("NonZero", s.op("Relu", s.affine(x, 16, 32))) }, 500, 16)
	p.samples = p.samples[:1]
	if e := p.calibrate(t, graph.CalibrateConfig{MaxError: math.Inf(1)}).OutputError(); e != 1 {
		t.Errorf("the error is %v, want 1", e)
	}
}

func TestCalibrationLeavesWhatBytesWouldNotHelp(t *testing.T) {
	p := newSpecimen(t, func(s sketch, x graph.Ref) graph.Ref {
		deep := s.op("MatMul", x, s.weights(33026, 16))
		levels := s.Op("Cast", graph.Attrs{"to": 22}, s.scaled(s.weights(16, 16), 5)) // int4
		nibbles := s.op("MatMul", s.op("Relu", deep), s.op("DequantizeLinear", levels, s.weights(16)))
		return s.affine(s.op("Relu", nibbles), 16, 8)
	}, 1, 33026)
	if layers := p.calibrate(t, graph.CalibrateConfig{}).Layers(); len(layers) != 1 {
		t.Errorf("the layers are %v, want only the last", layers)
	}
}

func TestSavedProgramKeepsItsCalibration(t *testing.T) {
	p := newSpecimen(t, residualBlock, 2, 3, 6, 6)
	calibration, path := p.calibrate(t, graph.CalibrateConfig{}), filepath.Join(t.TempDir(), "p.shale")
	if _, err := graph.Save(t.Context(), path, p.model, graph.SaveConfig{}, onHost, graph.WithCalibration(calibration)); err != nil {
		t.Fatal(err)
	}
	saved, err := graph.Load(path)
	if err != nil || saved.Saved().Calibration.OutputError() != calibration.OutputError() {
		t.Fatal(saved, err)
	}
	for _, c := range []struct{ loaded, fresh []graph.Option }{
		{nil, []graph.Option{graph.WithCalibration(calibration)}},
		{[]graph.Option{graph.WithCalibration(nil)}, nil},
	} {
		program, err := graph.Compile(saved, append(c.loaded, onHost)...)
		if err != nil {
			t.Fatal(err)
		}
		defer program.Close()
		wantAlike(t, mustRun(t, program, p.unseen), mustRun(t, mustCompile(t, p.builder, hipgo.Host(), c.fresh...), p.unseen), 0)
	}
}

func TestCalibrationErrors(t *testing.T) {
	p := newSpecimen(t, outliers, 2, 16)
	plain := newSpecimen(t, func(s sketch, x graph.Ref) graph.Ref { return s.op("Relu", x) }, 2, 16)
	rows := func(x float32, n int) []graph.Values {
		return []graph.Values{{"x": tensor.From(slices.Repeat([]float32{x}, 16*n)).Reshape(n, 16)}}
	}
	for _, c := range []struct {
		model  *graph.Model
		config graph.CalibrateConfig
		kind   error
		phrase string
	}{
		{p.model, graph.CalibrateConfig{}, hipgo.ErrInvalid, "needs a sample"},
		{p.model, graph.CalibrateConfig{Samples: p.samples, MaxError: -1}, hipgo.ErrInvalid, "MaxError"},
		{p.model, graph.CalibrateConfig{Samples: p.samples, KeepFloat: []string{"absent"}}, graph.ErrName, `no layer "absent"`},
		{p.model, graph.CalibrateConfig{Samples: []graph.Values{p.unseen, {}}}, graph.ErrName, "sample 2 of 2"},
		{p.model, graph.CalibrateConfig{Samples: rows(float32(math.NaN()), 1)}, hipgo.ErrInvalid, "not finite"},
		{p.model, graph.CalibrateConfig{Samples: rows(1, 0)}, hipgo.ErrInvalid, "empty"},
		{plain.model, graph.CalibrateConfig{Samples: p.samples}, graph.ErrUnsupported, "no float32 convolution"},
	} {
		_, err := graph.Calibrate(t.Context(), c.model, c.config, onHost)
		wantError(t, err, c.kind, c.phrase)
	}
	other := newSpecimen(t, residualBlock, 1, 3, 4, 4)
	_, err := graph.Compile(other.model, onHost, graph.WithCalibration(p.calibrate(t, graph.CalibrateConfig{})))
	wantError(t, err, graph.ErrName, "another model")

	retrained := newSpecimen(t, func(s sketch, x graph.Ref) graph.Ref {
		noise(s.random, 1)
		return outliers(s, x)
	}, 2, 16)
	_, err = graph.Compile(retrained.model, onHost, graph.WithCalibration(p.calibrate(t, graph.CalibrateConfig{})))
	wantError(t, err, graph.ErrName, "other weights")

	p.samples = rows(0, 1)
	if e := p.calibrate(t, graph.CalibrateConfig{}).OutputError(); !(e < 0.04) {
		t.Errorf("on zeros the error is %v", e)
	}
}
