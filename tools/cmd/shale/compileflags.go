package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

const referenceDevice = "ref"

// compileFlags say where and how a verb runs its models.
type compileFlags struct {
	device    string
	threads   int
	dump      bool
	tuning    storeFlag
	precision precisionFlags
}

func (f *compileFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.device, "device", "auto", "auto, cpu, gpu or gpu:N")
	cmd.Flags().IntVar(&f.threads, "threads", 0, "threads on the CPU (default: one for each processor)")
	cmd.Flags().BoolVar(&f.dump, "dump-passes", false, "print the instructions after each pass, on standard error")
	f.tuning.register(cmd)
	f.precision.register(cmd)
	for _, name := range []string{"gpu", "cpu"} {
		registerChoice(cmd.Flags(), name, "--device "+name, func() { f.device = name })
	}
	registerChoice(cmd.Flags(), "ref", "the reference: unoptimised, on the CPU's portable kernels", func() { f.device = referenceDevice })
	cmd.Flags().Bool("enable-offload-copy", false, "changes nothing: inputs and outputs are always copied if need be")
}

func (f *compileFlags) openDevice(opts ...hipgo.Option) (*hipgo.Device, error) {
	name := f.device
	if name == referenceDevice {
		name, opts = "cpu", append(opts, hipgo.WithMaxISA("portable"))
	}
	return cli.OpenDevice(name, append(opts, hipgo.WithThreads(f.threads))...)
}

func (f *compileFlags) compile(dev *hipgo.Device, model *graph.Model, inputs graph.Values, more ...graph.Option) (*graph.Program, error) {
	options, err := f.options(model, inputs)
	if err != nil {
		return nil, err
	}
	defer working("compiling")()
	return graph.Compile(model, slices.Concat(options, more, []graph.Option{graph.WithDevice(dev)})...)
}

// options returns what the flags say, apart from the device.
func (f *compileFlags) options(model *graph.Model, inputs graph.Values) ([]graph.Option, error) {
	store, err := f.tuning.open()
	if err != nil {
		return nil, err
	}
	options := append(rankOptions(model, inputs), graph.WithPlanOptions(tensile.WithStore(store)))
	options = append(options, f.precision.options()...)
	if f.dump {
		options = append(options, graph.WithDump(os.Stderr))
	}
	if f.device == referenceDevice {
		options = append(options, graph.WithoutOptimization())
	}
	return options, nil
}

// rankOptions takes any rank that the model leaves open from the inputs.
func rankOptions(model *graph.Model, inputs graph.Values) (options []graph.Option) {
	for _, port := range model.Inputs() {
		given := tensorsOf(inputs[port.Name])
		otherRank := func(t tensor.Tensor) bool { return t.Rank() != given[0].Rank() }
		if len(given) > 0 && port.Shape == nil && !slices.ContainsFunc(given, otherRank) {
			options = append(options, graph.WithInputShape(port.Name, slices.Repeat([]int{-1}, given[0].Rank())...))
		}
	}
	return options
}
