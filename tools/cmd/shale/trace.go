package main

import (
	"encoding/json"
	"os"
)

// A traceEvent is one of Chrome's Trace Event Format. Its times are in microseconds.
type traceEvent struct {
	Name     string  `json:"name"`
	Category string  `json:"cat,omitempty"`
	Phase    string  `json:"ph"`
	Start    float64 `json:"ts"`
	Duration float64 `json:"dur"`
	Process  int     `json:"pid"`
	Thread   int     `json:"tid"`
	Args     any     `json:"args"`
}

// writeTrace lays the instructions end to end, for chrome://tracing or Perfetto.
func (r *perfReport) writeTrace(path string) error {
	events := []traceEvent{{Name: "process_name", Phase: "M", Process: 1, Args: map[string]string{"name": r.Device}}}
	var now float64
	for _, in := range r.Instructions {
		events = append(events, traceEvent{
			Name: in.Kind + " " + nodeNames(in.Nodes), Category: in.Kind, Phase: "X",
			Start: now, Duration: 1000 * in.Time, Process: 1, Thread: 1, Args: in,
		})
		now += 1000 * in.Time
	}
	text, err := json.Marshal(map[string]any{"traceEvents": events, "displayTimeUnit": "ms"})
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}
