package tensile

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A workbench holds one problem's data on a device, and checks and times kernels on it.
type workbench struct {
	sample     *sample
	trial      *arguments
	start, end *hipgo.Event
	owned      []io.Closer
}

// arguments are a sample, ready for the kernels of one device.
type arguments struct {
	handle  *Handle
	args    []Arg
	outputs []hipgo.Span
}

func newWorkbench(ctx context.Context, dev *hipgo.Device, p problem.Problem, f nest.Form) (_ *workbench, err error) {
	w := &workbench{}
	defer func() {
		if err != nil {
			w.close()
		}
	}()
	if w.sample, err = w.newSample(ctx, f); err != nil {
		return nil, err
	}
	if w.trial, err = w.upload(ctx, dev, f.Args()); err != nil {
		return nil, err
	}
	for _, event := range []**hipgo.Event{&w.start, &w.end} {
		if *event, err = dev.NewEvent(); err != nil {
			return nil, err
		}
		w.owned = append(w.owned, *event)
	}
	return w, w.computeReference(ctx, dev, p)
}

func (w *workbench) close() {
	for _, c := range slices.Backward(w.owned) {
		if err := c.Close(); err != nil {
			hipgo.Logger().Debug("freeing what tuning used", "cause", err)
		}
	}
}

// alloc takes even host memory from a device, which reports it if there is too little.
func (w *workbench) alloc(dev *hipgo.Device, bytes int) (hipgo.Span, error) {
	buffer, err := dev.Alloc(bytes)
	if err != nil {
		return hipgo.Span{}, err
	}
	w.owned = append(w.owned, buffer)
	return buffer.Span(), nil
}

func (w *workbench) newHandle(ctx context.Context, dev *hipgo.Device) (*Handle, error) {
	h, err := NewHandle(dev)
	if err != nil {
		return nil, err
	}
	h.Stream().SetContext(ctx)
	w.owned = append(w.owned, h)
	return h, nil
}

func (w *workbench) upload(ctx context.Context, dev *hipgo.Device, s *nest.Signature) (*arguments, error) {
	h, err := w.newHandle(ctx, dev)
	if err != nil {
		return nil, err
	}
	a := &arguments{handle: h}
	for i, op := range s.Operands {
		arg, err := w.argument(h, op, w.sample.operands[i], i >= s.Outputs)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", op.Name, err)
		}
		if a.args = append(a.args, arg); i < s.Outputs {
			a.outputs = append(a.outputs, arg.arg.Span)
		}
	}
	return a, nil
}

// argument returns op's argument on h's device.
func (w *workbench) argument(h *Handle, op nest.Operand, data tensor.Tensor, isInput bool) (Arg, error) {
	switch {
	case op.Source != problem.Memory:
		return Value[int32](1), nil
	case op.Packed != nil:
		packed, err := packSample(h, data, op.Packed.Quantization)
		if err != nil {
			return Arg{}, err
		}
		w.owned = append(w.owned, packed)
		return packed.Arg(), nil
	case isInput && !h.device.Target().IsGPU():
		return Memory(data.Span()), nil
	}
	span, err := w.alloc(h.device, op.Extent)
	if err == nil && isInput {
		err = h.Stream().Copy(span, data.Span())
	}
	return Memory(span), err
}

// packSample gives levels scales and zero points of 1.
func packSample(h *Handle, data tensor.Tensor, q problem.Quantization) (*Packed, error) {
	if q == (problem.Quantization{}) {
		return Pack(h, data)
	}
	b := Quantized{Levels: data, Scales: tensor.New(q.Scale), Block: q.Block}
	err := Copy(nil, b.Scales, tensor.Scalar[float32](1))
	if q.Zero != 0 && err == nil {
		b.Zeros = tensor.New(q.Zero)
		err = Copy(nil, b.Zeros, b.Scales)
	}
	if err != nil {
		return nil, err
	}
	return PackQuantized(h, b)
}

// runAfresh runs k over the sample's outputs, whatever earlier runs left there.
func (w *workbench) runAfresh(a *arguments, k *Kernel) error {
	for i, out := range a.outputs {
		if err := a.handle.Stream().Copy(out, w.sample.operands[i].Span()); err != nil {
			return err
		}
	}
	if err := k.Run(a.handle, a.args...); err != nil {
		return err
	}
	return a.handle.Sync()
}

// A batch is enough runs of a kernel to time.
type batch struct {
	runs  int
	start func() error
}

// newBatch makes a GPU's batch one graph, which leaves out the host's cost of launching.
func (w *workbench) newBatch(k *Kernel) (batch, error) {
	const (
		length   = 500 * time.Microsecond
		mostRuns = 64
	)
	repeat := func(runs int) batch {
		return batch{runs, func() (err error) {
			for i := 0; i < runs && err == nil; i++ {
				err = k.Run(w.trial.handle, w.trial.args...)
			}
			return err
		}}
	}
	once, err := w.time(repeat(1))
	if err != nil {
		return batch{}, err
	}
	b := repeat(int(min(length/once+1, mostRuns)))
	if !k.gpu {
		return b, nil
	}
	stream := w.trial.handle.Stream()
	graph, err := stream.Capture(b.start)
	if err != nil {
		return batch{}, err
	}
	w.owned = append(w.owned, graph)
	return batch{b.runs, func() error { return stream.Replay(graph) }}, nil
}

// time returns how long one run of b took, which is never 0.
func (w *workbench) time(b batch) (time.Duration, error) {
	stream := w.trial.handle.Stream()
	if err := stream.Record(w.start); err != nil {
		return 0, err
	}
	if err := b.start(); err != nil {
		return 0, err
	}
	if err := stream.Record(w.end); err != nil {
		return 0, err
	}
	took, err := w.end.Since(w.start)
	return max(took/time.Duration(b.runs), 1), err
}
