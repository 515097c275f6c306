package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
	"github.com/shale-go/shale/tools/internal/numbers"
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
		return cli.Usagef("--atol and --rtol must be 0 or more")
	}
	f.explicit = cmd.Flags().Changed("atol") || cmd.Flags().Changed("rtol")
	if len(args) == 1 && isModelFile(args[0]) {
		if f.known != "" {
			return cli.Usagef("--known is for folders, and %s is a model", args[0])
		}
		return f.verifyModel(cmd.Context(), cmd.OutOrStdout(), args[0])
	}
	for _, name := range modelOnly {
		if cmd.Flags().Changed(name) {
			return cli.Usagef("--%s is for a MODEL; a folder has its own inputs", name)
		}
	}
	if err := f.precision.int8.check(); err != nil {
		return err
	}
	return f.verifyFolders(cmd, args)
}

func (f *verifyFlags) toleranceFor(model *graph.Model) numbers.Tolerance {
	tolerance := f.tolerance
	if !f.explicit {
		tolerance.OfLargest = f.precision.allowance(model)
	}
	return tolerance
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
