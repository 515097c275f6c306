package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
)

const profileRuns = 5

type instructionTime struct {
	Kind    string   `json:"kind"`
	Nodes   []string `json:"nodes"`
	Inputs  string   `json:"inputs"`
	Outputs string   `json:"outputs"`
	Time    float64  `json:"ms"`
}

// profile returns each instruction's least time over some runs.
func profile(ctx context.Context, program *graph.Program, inputs graph.Values, runs int) ([]instructionTime, error) {
	shapes := func(layouts []tensor.Layout) string {
		return join(layouts, " ", func(l tensor.Layout) string { return fmt.Sprint(l.Shape()) })
	}
	least := []instructionTime{}
	for range runs {
		timings, err := program.Profile(ctx, inputs)
		if err != nil {
			return nil, err
		}
		for i, t := range timings {
			ms := milliseconds(t.Time)
			if i == len(least) {
				least = append(least, instructionTime{t.Kind, t.Nodes, shapes(t.Inputs), shapes(t.Outputs), ms})
			}
			least[i].Time = min(least[i].Time, ms)
		}
	}
	return least, nil
}

// printProfile lists the instructions in the order they run, and then the total of each kind.
func printProfile(w io.Writer, instructions []instructionTime) {
	var total float64
	times, counts := map[string]float64{}, map[string]int{}
	for _, in := range instructions {
		total += in.Time
		times[in.Kind] += in.Time
		counts[in.Kind]++
	}
	share := func(ms float64) string { return fmt.Sprintf("%8.3f\t%5.1f%%", ms, 100*ms/cmp.Or(total, 1)) }

	fmt.Fprintln(w, "      ms\t share\tinstruction\tshapes\tnodes")
	for _, in := range instructions {
		fmt.Fprintf(w, "%s\t%s\t%s -> %s\t%s\n", share(in.Time), in.Kind, in.Inputs, in.Outputs, nodeNames(in.Nodes))
	}
	fmt.Fprintln(w, "\n      ms\t share\tinstruction\tcount")
	slowestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(times[b], times[a]), cmp.Compare(a, b)) }
	for _, kind := range slices.SortedFunc(maps.Keys(times), slowestFirst) {
		fmt.Fprintf(w, "%s\t%s\t%d\n", share(times[kind]), kind, counts[kind])
	}
	fmt.Fprintln(w)
}

func nodeNames(nodes []string) string {
	if len(nodes) > 1 {
		return fmt.Sprintf("%s and %d more", printable(nodes[0]), len(nodes)-1)
	}
	return join(nodes, "", printable)
}
