package main

import (
	"maps"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/rig"
)

// upload returns values with each tensor copied to the rig's device.
func upload(r *rig.Rig, values graph.Values) (graph.Values, error) {
	copies := maps.Clone(values)
	for name, value := range values {
		t, ok := value.(tensor.Tensor)
		if !ok { // a sequence or an optional, which a run packs on the host
			continue
		}
		span, err := r.Alloc(t.Extent())
		if err != nil {
			return nil, err
		}
		if err := r.Handle.Stream().Copy(span, t.Span()); err != nil {
			return nil, err
		}
		copies[name] = tensor.View(span, t.Layout)
	}
	return copies, r.Handle.Sync()
}
