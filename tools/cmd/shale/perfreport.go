package main

import (
	"fmt"
	"io"
)

// A perfReport is what --json prints. Scripts rely on it, so it only gains fields.
type perfReport struct {
	Device       string            `json:"device"`
	Threads      int               `json:"threads,omitempty"`
	Inputs       []string          `json:"inputs"`
	Runs         int               `json:"runs"`
	Load         float64           `json:"load_ms"`
	Min          float64           `json:"min_ms"`
	Median       float64           `json:"median_ms"`
	OnDevice     float64           `json:"device_ms,omitempty"`
	Rate         float64           `json:"runs_per_s,omitempty"`
	Arena        int               `json:"arena_bytes"`
	Peak         int               `json:"peak_bytes,omitempty"`
	Instructions []instructionTime `json:"instructions"`
}

func (r *perfReport) print(out io.Writer) error {
	w := newTable(out)
	printProfile(w, r.Instructions)
	fmt.Fprintf(w, "device\t%s\n", r.Device)
	if r.Threads > 0 {
		fmt.Fprintf(w, "threads\t%d\n", r.Threads)
	}
	fmt.Fprintf(w, "inputs\t%s\n", join(r.Inputs, ", ", printable))
	fmt.Fprintf(w, "load\t%.3f ms from the file to the first result\n", r.Load)
	fmt.Fprintf(w, "run\t%.3f ms median, %.3f ms least, of %d runs\n", r.Median, r.Min, r.Runs)
	if r.OnDevice > 0 {
		fmt.Fprintf(w, "on device\t%.3f ms median, with no copies to or from the host\n", r.OnDevice)
	}
	if r.Rate > 0 {
		fmt.Fprintf(w, "callers\t%.1f runs a second together\n", r.Rate)
	}
	fmt.Fprintf(w, "arena\t%.1f MB for each run in progress\n", float64(r.Arena)/1e6)
	if r.Peak > 0 {
		fmt.Fprintf(w, "peak\t%.1f MB of the host's memory\n", float64(r.Peak)/1e6)
	}
	return w.Flush()
}
