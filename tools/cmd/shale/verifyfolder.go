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
)

// ONNX's test layout: a folder holds a model, and a folder for each data set.
const (
	modelFile     = "model.onnx"
	dataSetPrefix = "test_data_set_"
)

// verifyFolders prints a line for each test folder at or below the roots, and then the totals.
func (f *verifyFlags) verifyFolders(cmd *cobra.Command, roots []string) error {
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
	for _, root := range roots {
		for _, dir := range testFolders(root) {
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
