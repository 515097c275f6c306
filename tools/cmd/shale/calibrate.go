package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

// int8Flags say whether to quantise a model, and from what.
type int8Flags struct {
	on     bool
	dir    string
	config graph.CalibrateConfig
	asked  func(flag string) bool
}

func (f *int8Flags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.on, "int8", false, "quantise a float32 model to 8 bits, calibrating on its inputs")
	flags.StringVar(&f.dir, "calibration-dir", "", "with --int8, calibrate on each folder of input_K.pb files in `DIR`")
	flags.StringSliceVar(&f.config.KeepFloat, "keep-float", nil, "with --int8, leave the layers `NODE,...` in float32")
	flags.Float64Var(&f.config.MaxError, "max-error", 0,
		"with --int8, leave the worst layers in float32 until the outputs' error is this low (default: 0.04, or a quarter of the layers)")
	f.asked = flags.Changed
}

func (f *int8Flags) check() error {
	for _, name := range []string{"calibration-dir", "keep-float", "max-error"} {
		if f.asked(name) && !f.on {
			return cli.Usagef("--%s needs --int8", name)
		}
	}
	if f.asked("max-error") && !(f.config.MaxError > 0) {
		return cli.Usagef("--max-error %v: want more than 0", f.config.MaxError)
	}
	return nil
}

// calibrate returns nil without --int8. The samples serve unless the flags name others.
func (f *int8Flags) calibrate(ctx context.Context, model *graph.Model, samples []graph.Values, options ...graph.Option) (*graph.Calibration, error) {
	if err := f.check(); err != nil || !f.on {
		return nil, err
	}
	if f.dir != "" {
		var err error
		if samples, err = readSamples(f.dir, model.Inputs()); err != nil {
			return nil, fmt.Errorf("--calibration-dir: %w", err)
		}
	}
	config := f.config
	config.Samples = samples
	defer working("calibrating")()
	calibration, err := graph.Calibrate(ctx, model, config, append(rankOptions(model, samples[0]), options...)...)
	if err != nil {
		return nil, fmt.Errorf("calibrating: %w", err)
	}
	return calibration, nil
}

// batchesOf cuts up the inputs that hold a whole number of the model's fixed batches.
// An input with fewer of them starts again.
func batchesOf(inputs graph.Values, ports []graph.Port) []graph.Values {
	counts, most := map[string]int{}, 1
	for _, port := range ports {
		x, _ := inputs[port.Name].(tensor.Tensor)
		if x.Rank() == 0 || x.Rank() != len(port.Shape) || !port.Shape[0].Fixed() {
			continue
		}
		if size := port.Shape[0].Size; 0 < size && size < x.Dim(0) && x.Dim(0)%size == 0 {
			counts[port.Name], most = x.Dim(0)/size, max(most, x.Dim(0)/size)
		}
	}
	batches := make([]graph.Values, most)
	for i := range batches {
		batches[i] = maps.Clone(inputs)
		for name, count := range counts {
			x := inputs[name].(tensor.Tensor)
			size := x.Dim(0) / count
			batches[i][name] = x.Slice(0, i%count*size, size, 1)
		}
	}
	return batches
}

// readSamples reads the inputs in a folder, and in each folder in it.
func readSamples(dir string, ports []graph.Port) (samples []graph.Values, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	folders := []string{dir}
	for _, entry := range entries {
		folders = append(folders, filepath.Join(dir, entry.Name()))
	}
	for _, folder := range folders {
		if _, err := os.Stat(inputPath(folder, 0)); err == nil {
			samples = append(samples, graph.Values{})
			if err := readInputs(samples[len(samples)-1], folder, ports); err != nil {
				return nil, err
			}
		}
	}
	if len(samples) == 0 {
		return nil, fmt.Errorf("there is no %s, nor one a folder deeper", inputPath(dir, 0))
	}
	return samples, nil
}

func printLayers(w io.Writer, c *graph.Calibration) {
	fmt.Fprintln(w, "error\teffect\truns in\tlayer")
	for _, l := range c.Layers() {
		kind := "int8"
		if l.Float {
			kind = "float"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", percent(l.Error), percent(l.Effect), kind, escapeControls(strings.Join(l.Nodes, " ")))
	}
	fmt.Fprintln(w)
}

func printCalibration(w io.Writer, c *graph.Calibration) {
	if c == nil {
		return
	}
	all := len(c.Layers())
	bytes := len(slices.DeleteFunc(c.Layers(), func(l graph.CalibratedLayer) bool { return l.Float }))
	fmt.Fprintf(w, "int8\t%d of %d layers, with an error of %s on the samples\n", bytes, all, percent(c.OutputError()))
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*math.Min(share, 1e3)) }

// calibrationOptions leaves a saved program its own calibration, unless there is a new one.
func calibrationOptions(c *graph.Calibration) []graph.Option {
	if c == nil {
		return nil
	}
	return []graph.Option{graph.WithCalibration(c)}
}
