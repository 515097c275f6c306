package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/hipgo"
)

func devicesVerb() *cobra.Command {
	return &cobra.Command{
		Use:     "devices",
		Short:   "List the CPU and the GPUs, and say why a GPU cannot be used",
		Example: "  shale devices",
		Args:    cobra.NoArgs,
		RunE:    listDevices,
	}
}

func listDevices(cmd *cobra.Command, _ []string) error {
	devices, listErr := hipgo.Devices()
	if len(devices) == 0 {
		return listErr
	}
	w := newTable(cmd.OutOrStdout())
	fmt.Fprintln(w, "device\tname\tarchitecture\tunits\tmemory\tfeatures")
	var gpus []string
	for _, d := range devices {
		units := fmt.Sprintf("%d threads", d.Target.Units)
		if d.Target.IsGPU() {
			units = fmt.Sprintf("%d multiprocessors, warps of %d", d.Target.Units, d.Target.WarpSize)
			gpus = append(gpus, d.ID)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%.1f GiB\t%s\n", d.ID, d.Name, d.Target.Arch, units,
			float64(d.Memory)/(1<<30), cmp.Or(d.Target.Features.String(), "-"))
	}

	// Only opening a GPU shows all that it lacks, such as a compiler.
	if len(gpus) == 0 {
		gpus = []string{"gpu"}
	}
	for _, id := range gpus {
		if err := tryOpen(id); err != nil {
			fmt.Fprintf(w, "\n%s: %v\n", id, err)
		}
	}
	return w.Flush()
}

func tryOpen(id string) error {
	dev, err := hipgo.Open(id)
	if err != nil {
		return err
	}
	return dev.Close()
}
