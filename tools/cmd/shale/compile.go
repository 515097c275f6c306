package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tools/internal/cli"
)

type saveFlags struct {
	modelFlags
	output, arch string
	covers       []string
	text         bool
}

func compileVerb() *cobra.Command {
	var f saveFlags
	cmd := &cobra.Command{
		Use:   "compile MODEL -o FILE",
		Short: "Save a compiled program, which run and perf take as MODEL",
		Long: `Save a compiled program, which run and perf take as MODEL.

One for a GPU holds its kernels, so that it runs with only the driver. Where sizes
vary it holds those of many shapes, and always those of the inputs that are given.`,
		Example: `  shale compile resnet50.onnx -o resnet50.shale --batch 8
  shale compile bert.onnx -o bert.shale --arch gfx942 --cover batch=64,tokens=512`,
		Args: oneModel,
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "the `FILE` to write; without it, nothing is saved")
	flags.StringVar(&f.arch, "arch", "", "compile for `ARCH`, such as gfx942 or sm_90a; no card is needed")
	flags.StringArrayVar(&f.covers, "cover", nil, "also hold the kernels for these `SIZES`, as in batch=3,mask=3x77")
	registerChoice(flags, "text", "write the compiled instructions, in place of the program", func() { f.text = true })
	registerChoice(flags, "binary", "write the program (the default)", func() { f.text = false })
	for _, other := range []string{"cpu", "ref", "exhaustive-tune"} {
		cmd.MarkFlagsMutuallyExclusive("arch", other)
	}
	return cmd
}

func (f *saveFlags) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("binary") && !f.text && f.output == "" {
		return cli.Usagef("--binary needs -o FILE")
	}
	j, err := f.load(args[0], false)
	if err != nil {
		return err
	}
	if err := checkOutput(f.output, args[0], j.model); err != nil {
		return err
	}
	j.shapes = shapeOptions(j.model, j.ports)
	config, err := f.config(cmd.Context(), j, args[0])
	if err != nil {
		return err
	}
	options, err := f.options(j.model, j.inputs)
	if err != nil {
		return err
	}
	if err := f.calibrateAndReport(cmd, j); err != nil {
		return err
	}
	options = append(options, j.options()...)
	if f.text || f.output == "" {
		return f.describe(cmd.OutOrStdout(), j.model, config.Target, options)
	}

	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM) // so as to leave no partial file
	defer stop()
	done := working("compiling and saving")
	saved, err := graph.Save(ctx, f.output, j.model, config, options...)
	done()
	if err != nil {
		return err
	}
	w := newTable(cmd.OutOrStdout())
	fmt.Fprintf(w, "saved\t%s\n", f.output)
	printSaved(w, saved)
	return w.Flush()
}

func (f *saveFlags) calibrateAndReport(cmd *cobra.Command, j *job) error {
	if quantizer := &f.precision.int8; quantizer.on && quantizer.dir == "" {
		j.seeded = j.seeded || len(lacking(j.inputs, j.ports)) > 0
		if err := f.inputs.seed(j.inputs, j.ports); err != nil {
			return err
		}
	}
	if err := f.calibrate(cmd.Context(), j); err != nil || j.calibration == nil || f.text {
		return err
	}
	w := newTable(cmd.OutOrStdout())
	printLayers(w, j.calibration)
	if f.output == "" {
		printCalibration(w, j.calibration)
	}
	return w.Flush()
}

func (f *saveFlags) config(ctx context.Context, j *job, path string) (c graph.SaveConfig, err error) {
	if len(j.inputs) > 0 || len(f.inputs.dims) > 0 {
		j.seeded = len(lacking(j.inputs, j.ports)) > 0
		if err := f.inputs.seed(j.inputs, j.ports); err != nil {
			return c, err
		}
		if c.Samples = append(c.Samples, j.inputs); f.precision.int8.on {
			c.Samples = batchesOf(j.inputs, j.ports)[:1]
		}
	}
	for _, cover := range f.covers {
		ports, err := covering(j.ports, cover)
		if err != nil {
			return c, err
		}
		sample := graph.Values{}
		if err := f.inputs.seed(sample, ports); err != nil {
			return c, err
		}
		c.Samples = append(c.Samples, sample)
	}
	if f.arch != "" {
		c.Target, err = f.targetOfArch()
		return c, err
	}
	dev, err := f.openDevice()
	if err != nil {
		return c, err
	}
	defer dev.Close()
	c.Target = dev.Target()
	return c, f.tuneIfAsked(ctx, dev, path)
}

// targetOfArch prefers a card that is here to a typical one.
func (f *saveFlags) targetOfArch() (hipgo.Target, error) {
	typical, err := hipgo.TargetFor(f.arch)
	if err != nil {
		return typical, cli.Usage(err)
	}
	if f.device != "auto" && strings.HasPrefix(f.device, "gpu") != typical.IsGPU() {
		return typical, cli.Usagef("--arch %s is not for --device %s", f.arch, f.device)
	}
	devices, err := hipgo.Devices()
	for _, d := range devices {
		if d.Target.Arch == typical.Arch {
			return d.Target, nil
		}
	}
	return typical, err
}

// describe compiles without saving.
func (f *saveFlags) describe(out io.Writer, model *graph.Model, target hipgo.Target, options []graph.Option) error {
	dev := hipgo.Host()
	if target.IsGPU() && (f.precision.floats != "" || model.Saved() != nil) { // otherwise the instructions are the same for every device
		recorder, err := hipgo.NewRecorder(target)
		if err != nil {
			return err
		}
		dev = recorder.Device()
		defer dev.Close()
	}
	var dump lastWrite
	if f.text {
		options = append(options, graph.WithDump(&dump))
	}
	done := working("compiling")
	program, err := graph.Compile(model, append(options, graph.WithDevice(dev))...)
	done()
	if err != nil {
		return err
	}
	defer program.Close()
	if f.text {
		return emit(out, f.output, dump)
	}
	w := newTable(out)
	fmt.Fprintln(w, "saved\tnothing, as there is no -o FILE")
	printHostNodes(w, program.HostNodes())
	return w.Flush()
}

// lastWrite keeps a dump's final stage.
type lastWrite []byte

func (w *lastWrite) Write(stage []byte) (int, error) {
	*w = append((*w)[:0], stage...)
	return len(stage), nil
}
