package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/tools/internal/cli"
)

type runFlags struct {
	modelFlags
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
	cmd.Flags().StringVar(&f.outputDir, "output-dir", "", "write output K to `DIR`/output_K.pb, in place of the summary")
	cmd.Flags().IntVar(&f.top, "top", 0, "print the `N` best classes of each row of each output")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if f.top < 0 {
		return cli.Usagef("--top %d: want 1 or more", f.top)
	}
	j, err := f.prepare(cmd.Context(), args[0], speaksDriver(cmd))
	if err != nil {
		return err
	}
	defer j.device.Close()
	start := time.Now().Add(-j.loading)
	program, err := f.compileJob(j)
	if err != nil {
		return j.explain(err)
	}
	defer program.Close()
	compiled := time.Now()
	done := working("running")
	outputs, err := program.Run(cmd.Context(), j.inputs)
	done()
	if err != nil {
		return j.explain(err)
	}
	ran := time.Since(compiled)

	if f.outputDir != "" {
		if err := writeOutputs(outputs, f.outputDir, j.model.Outputs()); err != nil || f.top == 0 {
			return err
		}
	}
	w := newTable(cmd.OutOrStdout())
	for _, port := range j.model.Outputs() {
		if err := summariseValue(w, port.Name, outputs[port.Name], f.top, f.inputs.batch); err != nil {
			return err
		}
	}
	fmt.Fprintf(w, "\ndevice\t%v\n", j.device)
	printCalibration(w, j.calibration)
	if speaksDriver(cmd) {
		fmt.Fprintln(w, "inputs\tseeded, as none was given")
	}
	fmt.Fprintf(w, "time\t%.2f ms to load and compile, %.2f ms for the first run\n",
		milliseconds(compiled.Sub(start)), milliseconds(ran))
	return w.Flush()
}
