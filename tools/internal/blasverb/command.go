// Package blasverb is "shale blas": it runs, verifies and times one routine, and takes
// rocblas-bench's flags. A routine is an entry in the table of level1.go or matrices.go.
package blasverb

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tensile/tunedb"
	"github.com/shale-go/shale/tools/internal/cli"
	"github.com/shale-go/shale/tools/internal/rig"
)

// Command returns "blas".
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blas",
		Short: "Run, verify and time a BLAS routine, with rocblas-bench's flags",
		Long: "Run, verify and time a BLAS routine on column-major matrices, with rocblas-bench's flags.\n\nFunctions: " +
			strings.Join(functionNames(), ", ") + ".\nEach also has a _batched and a _strided_batched form.",
		Example: "  shale blas -f gemm -r s -m 2000 -n 2000 -k 2000 --transposeB T -v 1",
		Args:    cobra.NoArgs,
	}
	o := newOptions(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return drive(cmd.OutOrStdout(), o) }
	return cmd
}

// A function makes a job's operands, and says how to run and to verify it.
type function func(j *job)

func functionsOf[T blas.Number]() map[string]function {
	all := vectorFunctions[T]()
	maps.Copy(all, matrixFunctions[T]())
	return all
}

func functionsFor(t tensor.DType) map[string]function {
	var all map[string]function
	switch t {
	case tensor.Float32:
		all = functionsOf[float32]()
		all["rotm"], all["rotmg"] = rotm[float32], rotmg[float32]
	case tensor.Float64:
		all = functionsOf[float64]()
		all["rotm"], all["rotmg"] = rotm[float64], rotmg[float64]
	case tensor.Complex64:
		all = functionsOf[complex64]()
	case tensor.Complex128:
		all = functionsOf[complex128]()
	default:
		all = map[string]function{"gemm": gemmEx}
	}
	all["gemm_ex"] = gemmEx
	return all
}

func functionNames() []string { return slices.Sorted(maps.Keys(functionsFor(tensor.Float32))) }

func drive(out io.Writer, o *options) error {
	if err := o.check(); err != nil {
		return err
	}
	setUp := functionsFor(o.precision.DType)[o.routine]
	switch {
	case setUp == nil && slices.Contains(functionNames(), o.routine):
		return cli.Usagef("-f %s has no form for -r %v", o.function, &o.precision)
	case setUp == nil:
		return cli.Usagef("-f %s: no such function", o.function)
	}
	dev, err := o.device.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	r, err := rig.New(dev, tensile.WithStore(tunedb.Open("")))
	if err != nil {
		return err
	}
	defer r.Close()
	j := newJob(o, r)
	if setUp(j); j.err != nil {
		return j.err
	}
	return j.report(out)
}
