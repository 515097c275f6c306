package main

import (
	"fmt"
	"io"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
)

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
