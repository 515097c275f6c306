package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/numbers"
)

// ONNX's test layout: a folder holds a model, and a folder for each data set.
const (
	modelFile     = "model.onnx"
	dataSetPrefix = "test_data_set_"
)

type verifyFlags struct {
	modelFlags
	eachNode  bool
	tolerance numbers.Tolerance
	known     string
	explicit  bool // the flags give a tolerance
}

// modelOnly lists the flags that make no sense for folders.
var modelOnly = strings.Fields(`batch input-dim dim-param dim fill0 fill1 input input-dir cast
	white mean std imagenet bgr per-instruction exhaustive-tune`)

func verifyVerb() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify {DIR... | MODEL}",
		Short: "Check models against their expected outputs, or one against itself unoptimised",
		Long: `Check models against their expected outputs.

Each DIR holds model.onnx and test_data_set_K/{input,output}_J.pb, or has such
folders below it. A float passes within atol + rtol*|want|, or a half within ten
times that; the rest must be exact. Unless --atol or --rtol is given, --fp16
and --tf32 also allow 1% of the largest output, --bf16 8% and --int8 20%.

A MODEL is checked against itself, unoptimised and on the portable kernels, with
inputs as for perf. If it differs, the first node that does is named.`,
		Example: "  shale verify bench/models --device gpu",
		Args:    cobra.MinimumNArgs(1),
		RunE:    f.run,
	}
	f.register(cmd)
	cmd.Flags().Float64Var(&f.tolerance.Absolute, "atol", 1e-4, "absolute tolerance")
	cmd.Flags().Float64Var(&f.tolerance.Relative, "rtol", 1e-3, "tolerance relative to each expected value")
	cmd.Flags().StringVar(&f.known, "known", "", "a `FILE` that lists the folders that are known to fail, and why")
	cmd.Flags().BoolVar(&f.eachNode, "per-instruction", false, "with a MODEL, also compare the outputs of every node")
	return cmd
}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	if !(f.tolerance.Absolute >= 0 && f.tolerance.Relative >= 0) {
		return usagef("--atol and --rtol must be 0 or more")
	}
	f.explicit = cmd.Flags().Changed("atol") || cmd.Flags().Changed("rtol")
	if len(args) == 1 && isModelFile(args[0]) {
		if f.known != "" {
			return usagef("--known is for folders, and %s is a model", args[0])
		}
		return f.verifyModel(cmd.Context(), cmd.OutOrStdout(), args[0])
	}
	for _, name := range modelOnly {
		if cmd.Flags().Changed(name) {
			return usagef("--%s is for a MODEL; a folder has its own inputs", name)
		}
	}
	if err := f.precision.int8.check(); err != nil {
		return err
	}
	known, err := readKnownFailures(f.known)
	if err != nil {
		return err
	}
	dev, err := f.openDevice()
	if err != nil {
		return err
	}
	defer dev.Close()

	var passed, failed, excused int
	for _, arg := range args {
		for _, dir := range testFolders(arg) {
			worst, err := f.verify(cmd.Context(), dev, dir)
			if reason := known.reason(dir); err != nil && reason != "" {
				excused++
				fmt.Fprintf(cmd.OutOrStdout(), "known %s  (%s)\n", dir, reason)
				continue
			}
			if err != nil {
				failed++
				fmt.Fprintf(cmd.OutOrStdout(), "FAIL  %s\n", dir)
				fmt.Fprintf(cmd.ErrOrStderr(), "shale: %s: %v\n", dir, err)
				continue
			}
			passed++
			fmt.Fprintf(cmd.OutOrStdout(), "ok    %s  (worst error %.1e of the largest output)\n", dir, worst)
		}
	}
	if excused > 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "%d failed as %s says\n", excused, f.known)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%d passed, %d failed\n", passed, failed)
	if failed > 0 {
		return errReported
	}
	return nil
}

// testFolders returns the folders at or below root that hold a model or a data
// set. Those that cannot be read, and a root with none, are kept so that they fail.
func testFolders(root string) []string {
	var dirs []string
	// The final separator makes the walk follow a root that is a link.
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			return nil
		}
		sets, err := dataSets(path)
		if _, absent := os.Stat(filepath.Join(path, modelFile)); absent == nil || len(sets) > 0 || err != nil {
			dirs = append(dirs, filepath.Clean(path))
			return fs.SkipDir
		}
		return nil
	})
	if len(dirs) == 0 {
		return []string{root}
	}
	return dirs
}

func dataSets(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), dataSetPrefix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// verify runs every data set through one program, and returns the worst relative error.
func (f *verifyFlags) verify(ctx context.Context, dev *hipgo.Device, dir string) (worst float64, err error) {
	sets, err := dataSets(dir)
	if err != nil {
		return 0, fmt.Errorf("want a folder with %s and %s0: %w", modelFile, dataSetPrefix, err)
	}
	if len(sets) == 0 {
		return 0, fmt.Errorf("nothing to check: want a folder with %s and %s0", modelFile, dataSetPrefix)
	}
	model, err := f.shapes.limits.load(filepath.Join(dir, modelFile))
	if err != nil {
		return 0, err
	}
	calibration, err := f.calibrateOn(ctx, model, dir)
	if err != nil {
		return 0, err
	}
	var program *graph.Program
	for _, set := range sets {
		inputs := graph.Values{}
		if err := readInputs(inputs, filepath.Join(dir, set), model.Inputs()); err != nil {
			return 0, err
		}
		if program == nil {
			if program, err = f.compile(dev, model, inputs, calibrationOptions(calibration)...); err != nil {
				return 0, err
			}
			defer program.Close()
		}
		got, err := program.Run(ctx, inputs)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", set, err)
		}
		relative, err := f.compare(got, filepath.Join(dir, set), model)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", set, err)
		}
		worst = max(worst, relative)
	}
	return worst, nil
}

// calibrateOn does what --int8 asks, with a folder's data sets.
func (f *verifyFlags) calibrateOn(ctx context.Context, model *graph.Model, dir string) (*graph.Calibration, error) {
	quantizer := f.precision.int8
	quantizer.dir = cmp.Or(quantizer.dir, dir)
	return quantizer.calibrate(ctx, model, nil, graph.WithThreads(f.threads))
}

func (f *verifyFlags) toleranceFor(model *graph.Model) numbers.Tolerance {
	tolerance := f.tolerance
	if !f.explicit {
		tolerance.OfLargest = f.precision.allowance(model)
	}
	return tolerance
}

func (f *verifyFlags) compare(got graph.Values, dataSet string, model *graph.Model) (worst float64, err error) {
	for k, port := range model.Outputs() {
		want, err := readProto(outputPath(dataSet, k), port)
		if err != nil {
			return 0, err
		}
		relative, err := compareValues(got[port.Name], want, f.toleranceFor(model))
		if err != nil {
			return 0, fmt.Errorf("output %q: %w", port.Name, err)
		}
		worst = max(worst, relative)
	}
	return worst, nil
}

func compareValues(got, want tensor.Value, tolerance numbers.Tolerance) (worst float64, err error) {
	if kindOf(got) != kindOf(want) {
		return 0, fmt.Errorf("it is %s, and should be %s", kindOf(got), kindOf(want))
	}
	for i, t := range tensorsOf(got) {
		relative, err := numbers.Compare(t, tensorsOf(want)[i], tolerance)
		if err != nil {
			if relative > 0 {
				err = fmt.Errorf("%w (worst error %.1e of the largest output)", err, relative)
			}
			if _, listed := got.(tensor.Sequence); listed {
				err = fmt.Errorf("tensor %d: %w", i, err)
			}
			return 0, err
		}
		worst = max(worst, relative)
	}
	return worst, nil
}
