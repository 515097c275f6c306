package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// compileFlags say where and how a verb runs its models.
type compileFlags struct {
	device  string
	threads int
	dump    bool
	tuning  storeFlag
}

func (f *compileFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.device, "device", "auto", "auto, cpu, gpu or gpu:N")
	cmd.Flags().IntVar(&f.threads, "threads", 0, "threads on the CPU (default: one for each processor)")
	cmd.Flags().BoolVar(&f.dump, "dump-passes", false, "print the instructions after each pass, on standard error")
	f.tuning.register(cmd)
}

func (f *compileFlags) openDevice() (*hipgo.Device, error) {
	dev, err := hipgo.Open(f.device, hipgo.WithThreads(f.threads))
	if errors.Is(err, hipgo.ErrInvalid) {
		return nil, usageError{err}
	}
	return dev, err
}

// compile takes any rank that the model leaves open from the inputs.
func (f *compileFlags) compile(dev *hipgo.Device, model *graph.Model, inputs graph.Values, more ...graph.Option) (*graph.Program, error) {
	store, err := f.tuning.open()
	if err != nil {
		return nil, err
	}
	options := append([]graph.Option{graph.WithDevice(dev), graph.WithPlanOptions(tensile.WithStore(store))}, more...)
	if f.dump {
		options = append(options, graph.WithDump(os.Stderr))
	}
	for _, port := range model.Inputs() {
		given := tensorsOf(inputs[port.Name])
		otherRank := func(t tensor.Tensor) bool { return t.Rank() != given[0].Rank() }
		if len(given) > 0 && port.Shape == nil && !slices.ContainsFunc(given, otherRank) {
			options = append(options, graph.WithInputShape(port.Name, slices.Repeat([]int{-1}, given[0].Rank())...))
		}
	}
	return graph.Compile(model, options...)
}
