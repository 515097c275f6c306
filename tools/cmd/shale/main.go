// Shale runs, times and checks ONNX models on the CPU or a GPU.
//
//	shale run model.onnx --input image=cat.jpg --imagenet --top 5
//	shale perf model.onnx --threads 2
//	shale compile model.onnx -o model.shale --arch gfx942
//	shale verify folder...
//	shale devices
//
// It exits with 0 when done, 1 on a failure and 2 on wrong usage.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/tools/internal/blasverb"
	"github.com/shale-go/shale/tools/internal/cli"
	"github.com/shale-go/shale/tools/internal/dnnverb"
)

// verbs lists the subcommands. Each has a file of its own name, but for params, which is a kind of read.
var verbs = []func() *cobra.Command{
	runVerb,
	perfVerb,
	verifyVerb,
	compileVerb,
	readVerb,
	paramsVerb,
	onnxVerb,
	tuneVerb,
	kernelsVerb,
	dbVerb,
	devicesVerb,
	blasverb.Command,
	dnnverb.Command,
}

// errReported is a failure whose causes are already on standard error.
var errReported = errors.New("failed")

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "shale",
		Short: "Run, time and check ONNX models on the CPU or a GPU",
		Example: `  shale read model.onnx
  shale run resnet50.onnx --input image=cat.jpg --imagenet --top 5
  shale perf model.onnx --threads 2
  shale compile model.onnx -o model.shale --fp16`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, verb := range verbs {
		root.AddCommand(verb())
	}
	addCompletions(root)
	return root
}

func main() {
	root := newRoot()
	if len(os.Args) == 1 {
		root.InitDefaultCompletionCmd()
		fmt.Fprint(os.Stderr, root.UsageString())
		os.Exit(2)
	}
	// Whatever cobra refuses before a verb starts is wrong usage.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateFlagGroups()
		started = err == nil
		return err
	}

	root.SetArgs(spreadWords(os.Args[1:]))
	cmd, err := root.ExecuteC()
	switch {
	case err == nil:
	case !started || errors.As(err, new(cli.UsageError)):
		fmt.Fprintf(os.Stderr, "shale: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		os.Exit(2)
	case errors.Is(err, errReported):
		os.Exit(1)
	default:
		fmt.Fprintln(os.Stderr, "shale:", err)
		os.Exit(1)
	}
}

// oneModel accepts the arguments of a verb that takes a model.
func oneModel(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("want one MODEL, an ONNX file or a saved program, but got %d arguments %q", len(args), args)
	}
	return nil
}
