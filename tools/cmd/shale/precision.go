package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
)

// precisionFlags say which digits a model may lose.
type precisionFlags struct {
	floats   graph.Precision // empty unless a flag gives it
	unpaired bool
	int8     int8Flags
}

func (f *precisionFlags) register(cmd *cobra.Command) {
	registerChoice(cmd.Flags(), "fp16", "store a float32 model's weights and layers in float16", func() { f.floats = graph.Float16 })
	registerChoice(cmd.Flags(), "bf16", "store a float32 model's weights and layers in bfloat16", func() { f.floats = graph.BFloat16 })
	registerChoice(cmd.Flags(), "tf32", "let a GPU's matrix cores round float32 operands to 11 bits", func() { f.floats = graph.TF32 })
	cmd.MarkFlagsMutuallyExclusive("fp16", "bf16", "tf32")
	cmd.Flags().BoolVar(&f.unpaired, "unpaired", false, "keep to plain sums on a CPU that would multiply float32 in pairs")
	f.int8.register(cmd)
}

func (f *precisionFlags) options() (options []graph.Option) {
	if f.floats != "" {
		options = append(options, graph.WithPrecision(f.floats))
	}
	if f.unpaired {
		options = append(options, graph.WithoutPairing())
	}
	return options
}

// allowance returns the error that verify forgives, as a share of the largest output.
func (f *precisionFlags) allowance(model *graph.Model) float64 {
	floats, quantized := f.floats, f.int8.on
	if saved := model.Saved(); saved != nil {
		floats, quantized = cmp.Or(floats, saved.Precision), quantized || saved.Calibration != nil
	}
	if quantized {
		return 0.2
	}
	return map[graph.Precision]float64{graph.TF32: 1e-2, graph.Float16: 1e-2, graph.BFloat16: 8e-2}[floats]
}
