package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

// A rig is a call with its memory on a device.
type rig struct {
	handle   *tensile.Handle
	size     int           // of an element
	operands [3]hipgo.Span // the last is written
	run      func() error
	graphs   map[int]*hipgo.Graph // by their number of runs
	owned    []io.Closer
}

func newRig(dev *hipgo.Device, c *call) (r *rig, err error) {
	kind, known := kinds[c.Type]
	if !known {
		return nil, fmt.Errorf("there is no type %q", c.Type)
	}
	r = &rig{size: kind.dtype.Size(), graphs: map[int]*hipgo.Graph{}}
	if r.handle, err = tensile.NewHandle(dev); err != nil {
		return nil, err
	}
	r.owned = append(r.owned, r.handle)
	for i, length := range c.Lengths {
		buffer, err := dev.Alloc(length * r.size)
		if err != nil {
			return r, err
		}
		r.operands[i], r.owned = buffer.Span(), append(r.owned, buffer)
	}
	r.run = func() error { return kind.run(c, r) }
	if c.Routine == "conv" {
		r.run = c.convolution(kind.dtype, r)
	}
	return r, nil
}

func (r *rig) close() {
	for i := 0; r != nil && i < len(r.owned); i++ {
		_ = r.owned[i].Close()
	}
}

// runOn fills each operand by repeating the file with its number.
func (r *rig) runOn(folder string, every int) error {
	stream := r.handle.Stream()
	for i, operand := range r.operands {
		period, err := os.ReadFile(filepath.Join(folder, fmt.Sprint(i)))
		if err != nil {
			return err
		}
		if err := repeat(stream, operand, period); err != nil {
			return err
		}
	}
	result := make([]byte, r.operands[2].Len())
	if err := errors.Join(r.run(), stream.Copy(hipgo.SpanOf(result), r.operands[2])); err != nil {
		return err
	}
	var samples []byte
	for at := 0; at < len(result); at += every * r.size {
		samples = append(samples, result[at:at+r.size]...)
	}
	return os.WriteFile(filepath.Join(folder, "result"), samples, 0o600)
}

// repeat doubles what is filled until all is.
func repeat(stream *hipgo.Stream, all hipgo.Span, period []byte) error {
	from := hipgo.SpanOf(period)
	for done := 0; done < all.Len() && len(period) > 0; from = all {
		n := min(max(done, len(period)), all.Len()-done)
		to, err := all.Slice(done, n)
		source, sourceErr := from.Slice(0, n)
		if err = errors.Join(err, sourceErr); err != nil {
			return err
		}
		if err := stream.Copy(to, source); err != nil {
			return err
		}
		done += n
	}
	return nil
}

// microseconds replays the graph once to warm up, and once between events.
func (r *rig) microseconds(runs int) (float64, error) {
	stream := r.handle.Stream()
	if r.graphs[runs] == nil {
		graph, err := stream.Capture(func() (err error) {
			for i := 0; i < runs && err == nil; i++ {
				err = r.run()
			}
			return err
		})
		if err != nil {
			return 0, err
		}
		r.graphs[runs], r.owned = graph, append(r.owned, graph)
	}
	var events [2]*hipgo.Event
	for i := range events {
		event, err := stream.Device().NewEvent()
		if err != nil {
			return 0, err
		}
		events[i], r.owned = event, append(r.owned, event)
		if err := errors.Join(stream.Replay(r.graphs[runs]), stream.Record(event)); err != nil {
			return 0, err
		}
	}
	elapsed, err := events[1].Since(events[0])
	return 1e6 * elapsed.Seconds() / float64(runs), err
}
