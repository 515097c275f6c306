package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tools/internal/cli"
	"github.com/shale-go/shale/tools/internal/rig"
)

// Without -n, timing goes on until it has both this many runs and this much time.
const (
	leastRuns = 10
	leastTime = time.Second
)

type perfFlags struct {
	modelFlags
	trace   string
	runs    int
	callers int
	json    bool
}

func perfVerb() *cobra.Command {
	var f perfFlags
	cmd := &cobra.Command{
		Use:   "perf MODEL",
		Short: "Time a model, whole and by instruction",
		Long:  "Time a model, whole and by instruction. Inputs that are not given are seeded.",
		Example: `  shale perf minilm.onnx --dim sequence_length=128
  shale perf model.onnx --input-dir test_data_set_0 --threads 2 --json`,
		Args: oneModel,
		RunE: f.run,
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.trace, "trace", "", "also write the instructions' times to `FILE`, as a Chrome trace")
	cmd.Flags().IntVarP(&f.runs, "iterations", "n", 0, "timed runs (default: a second's worth, and at least 10)")
	cmd.Flags().IntVar(&f.callers, "callers", 0, "also time the runs shared among this many goroutines")
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON object")
	return cmd
}

func (f *perfFlags) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("iterations") && f.runs < 1 {
		return cli.Usagef("-n %d: want 1 or more", f.runs)
	}
	if f.callers < 0 || f.callers > maxCallers {
		return cli.Usagef("--callers %d: want 1 to %d", f.callers, maxCallers)
	}
	j, err := f.prepare(cmd.Context(), args[0], true)
	if err != nil {
		return err
	}
	defer j.device.Close()
	if err := checkOutput(f.trace, args[0], j.model); err != nil {
		return err
	}
	start := time.Now().Add(-j.loading)
	program, err := f.compileJob(j)
	if err != nil {
		return j.explain(err)
	}
	defer program.Close()
	report, err := f.measure(cmd.Context(), program, j.inputs, start)
	if err != nil {
		return j.explain(err)
	}
	if f.trace != "" {
		if err := report.writeTrace(f.trace); err != nil {
			return err
		}
	}
	if f.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
	}
	return report.print(cmd.OutOrStdout())
}

func (f *perfFlags) measure(ctx context.Context, program *graph.Program, inputs graph.Values, start time.Time) (*perfReport, error) {
	defer working("timing")()
	outputs, err := program.Run(ctx, inputs)
	if err != nil {
		return nil, err
	}
	dev := program.Device()
	r := &perfReport{Load: milliseconds(time.Since(start)), Device: dev.String(), Inputs: []string{}}
	for _, port := range program.Inputs() {
		t, err := tensorOf(inputs, port.Name)
		if err != nil {
			return nil, err
		}
		r.Inputs = append(r.Inputs, fmt.Sprintf("%s %v", port.Name, t.Layout))
	}

	times, err := f.repeat(func() error {
		_, err := program.Run(ctx, inputs)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.Runs, r.Min, r.Median = len(times), slices.Min(times), median(times)
	r.Arena, r.Peak = program.ArenaBytes(), peakMemory()
	if f.callers > 0 {
		if r.Rate, err = runsPerSecond(ctx, program, inputs, f.callers, r.Runs); err != nil {
			return nil, err
		}
	}

	if dev.Target().IsGPU() {
		if r.OnDevice, err = f.timeOnDevice(ctx, program, inputs, outputs); err != nil {
			return nil, err
		}
	} else {
		r.Threads = dev.Target().Units
	}
	r.Instructions, err = profile(ctx, program, inputs, min(r.Runs, profileRuns))
	return r, err
}

// timeOnDevice returns the median time of runs that copy nothing to or from the host.
func (f *perfFlags) timeOnDevice(ctx context.Context, program *graph.Program, inputs, outputs graph.Values) (float64, error) {
	r, err := rig.New(program.Device())
	if err != nil {
		return 0, err
	}
	defer r.Close()
	if inputs, err = upload(r, inputs); err != nil {
		return 0, err
	}
	if outputs, err = upload(r, outputs); err != nil {
		return 0, err
	}
	times, err := f.repeat(func() error { return program.RunInto(ctx, inputs, outputs) })
	if err != nil {
		return 0, err
	}
	return median(times), nil
}

// repeat returns the milliseconds of each run, after one that warms up.
func (f *perfFlags) repeat(run func() error) ([]float64, error) {
	if err := run(); err != nil {
		return nil, err
	}
	runs, until := f.runs, time.Now()
	if runs == 0 {
		runs, until = leastRuns, until.Add(leastTime)
	}
	var times []float64
	for len(times) < runs || time.Now().Before(until) {
		start := time.Now()
		if err := run(); err != nil {
			return nil, err
		}
		times = append(times, milliseconds(time.Since(start)))
	}
	return times, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// peakMemory returns the most bytes that this process has had resident, or 0 off Linux.
func peakMemory() int {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes << 10
}
