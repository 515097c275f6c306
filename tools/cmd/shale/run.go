package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
)

type runFlags struct {
	compileFlags
	inputs    inputFlags
	outputDir string
	top       int
}

func runVerb() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run MODEL",
		Short: "Run a model once, and print or save its outputs",
		Example: `  shale run resnet50.onnx --input image=cat.jpg --imagenet --top 5
  shale run model.onnx --input-dir test_data_set_0 --output-dir out`,
		Args: oneModel,
		RunE: f.run,
	}
	f.register(cmd)
	f.inputs.register(cmd)
	cmd.Flags().StringVar(&f.outputDir, "output-dir", "", "write output K to `DIR`/output_K.pb, in place of the summary")
	cmd.Flags().IntVar(&f.top, "top", 0, "print the `N` best classes of each row of each output")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if f.top < 0 {
		return usagef("--top %d: want 1 or more", f.top)
	}
	dev, err := f.openDevice()
	if err != nil {
		return err
	}
	defer dev.Close()

	start := time.Now()
	model, err := graph.Load(args[0])
	if err != nil {
		return err
	}
	inputs, err := f.inputs.read(model.Inputs())
	if err != nil {
		return err
	}
	if err := requireAll(inputs, model.Inputs()); err != nil {
		return err
	}
	program, err := f.compile(dev, model, inputs)
	if err != nil {
		return err
	}
	defer program.Close()
	compiled := time.Now()
	outputs, err := program.Run(cmd.Context(), inputs)
	if err != nil {
		return err
	}
	ran := time.Since(compiled)

	if f.outputDir != "" {
		if err := writeOutputs(outputs, f.outputDir, model.Outputs()); err != nil || f.top == 0 {
			return err
		}
	}
	w := newTable(cmd.OutOrStdout())
	for _, port := range model.Outputs() {
		if err := summariseValue(w, port.Name, outputs[port.Name], f.top, f.inputs.batch); err != nil {
			return err
		}
	}
	fmt.Fprintf(w, "\ndevice\t%v\n", dev)
	fmt.Fprintf(w, "time\t%.2f ms to load and compile, %.2f ms for the first run\n",
		milliseconds(compiled.Sub(start)), milliseconds(ran))
	return w.Flush()
}
