package main

import (
	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// deviceMemory owns the buffers behind copies of host tensors.
type deviceMemory struct {
	device  *hipgo.Device
	buffers []*hipgo.Buffer
}

func (m *deviceMemory) upload(values graph.Values) (graph.Values, error) {
	stream, err := m.device.NewStream()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	copies := graph.Values{}
	for name := range values {
		t, ok := values[name].(tensor.Tensor)
		if !ok { // a sequence or an optional, which a run packs on the host
			copies[name] = values[name]
			continue
		}
		buffer, err := m.device.Alloc(t.Extent())
		if err != nil {
			return nil, err
		}
		m.buffers = append(m.buffers, buffer)
		if err := stream.Copy(buffer.Span(), t.Span()); err != nil {
			return nil, err
		}
		copies[name] = tensor.View(buffer.Span(), t.Layout)
	}
	return copies, stream.Sync()
}

func (m *deviceMemory) close() {
	for _, buffer := range m.buffers {
		buffer.Close()
	}
}
