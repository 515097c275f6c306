package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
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
		return usagef("--binary needs -o FILE")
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
		j.seeded = j.seeded || requireAll(j.inputs, j.ports) != nil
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
		j.seeded = requireAll(j.inputs, j.ports) != nil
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
		return typical, usageError{err}
	}
	if f.device != "auto" && strings.HasPrefix(f.device, "gpu") != typical.IsGPU() {
		return typical, usagef("--arch %s is not for --device %s", f.arch, f.device)
	}
	devices, err := hipgo.Devices()
	for _, d := range devices {
		if d.Target.Arch == f.arch {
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

func printSaved(w io.Writer, saved *graph.Saved) {
	switch target := saved.Target; {
	case target.Features.Has(hipgo.Simulated):
		fmt.Fprintf(w, "kernels\t%d for the simulator's %s\n", saved.Kernels, printable(target.Arch))
	case target.IsGPU():
		fmt.Fprintf(w, "kernels\t%d for %s\n", saved.Kernels, printable(target.Arch))
	default:
		fmt.Fprintln(w, "kernels\tnone: the CPU's are generated as it runs")
	}
	if saved.Precision != graph.Float32 {
		fmt.Fprintf(w, "precision\t%s\n", saved.Precision)
	}
	printCalibration(w, saved.Calibration)
	printHostNodes(w, saved.HostNodes)
}

func printHostNodes(w io.Writer, nodes []string) {
	if len(nodes) == 0 {
		fmt.Fprintln(w, "on the host\tno operator")
	}
	for _, node := range nodes {
		fmt.Fprintf(w, "on the host\t%s\n", escapeControls(node))
	}
}

// checkOutput keeps an output from replacing the model at path, or its external data.
func checkOutput(output, path string, model *graph.Model) error {
	to, err := os.Stat(output)
	isAt := func(name string) bool {
		from, fromErr := os.Stat(name)
		return err == nil && fromErr == nil && os.SameFile(to, from)
	}
	if isAt(path) {
		return usagef("writing %s would replace the model; name another file", output)
	}
	for _, name := range model.ExternalDataFiles() {
		if isAt(filepath.Join(filepath.Dir(path), name)) {
			return usagef("writing %s would replace the model's weights; name another file", output)
		}
	}
	return nil
}

// emit writes text to the file of -o, or else to out.
func emit(out io.Writer, path string, text []byte) error {
	if path != "" {
		return os.WriteFile(path, text, 0o666)
	}
	_, err := out.Write(text)
	return err
}
