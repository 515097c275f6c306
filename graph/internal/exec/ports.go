package exec

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/shale-go/shale/graph/internal/errs"
	"github.com/shale-go/shale/graph/internal/limit"
	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// acceptInputs checks the inputs, notes their sizes, and gets them to the device.
func (s *session) acceptInputs(in Values) error {
	for region, port := range s.program.Inputs {
		v, ok := in[port.Name]
		if !ok {
			return fmt.Errorf("%w: input %q is missing; the model's inputs are %s", errs.ErrName, port.Name, names(s.owner.Inputs))
		}
		t, err := asTensor(v, port.DType)
		if err == nil {
			err = checkShape(&t, port.Shape)
		}
		if err == nil {
			s.noteSizes(&t.Layout, port.Slots)
			err = s.upload(region, t)
		}
		if err != nil {
			return fmt.Errorf("input %q: %w", port.Name, err)
		}
	}
	return nil
}

// checkNames refuses a value that is for none of the ports.
func checkNames(kind string, values Values, ports []Port) error {
	known := 0
	for _, port := range ports {
		if _, ok := values[port.Name]; ok {
			known++
		}
	}
	if known == len(values) {
		return nil
	}
	strangers := maps.Clone(values)
	for _, port := range ports {
		delete(strangers, port.Name)
	}
	name := slices.Min(slices.Collect(maps.Keys(strangers)))
	return fmt.Errorf("%w: the model has no %s %q; its %[2]ss are %[4]s", errs.ErrName, kind, name, names(ports))
}

func names(ports []Port) string {
	quoted := make([]string, len(ports))
	for i, port := range ports {
		quoted[i] = strconv.Quote(port.Name)
	}
	return cmp.Or(strings.Join(quoted, ", "), "none")
}

func asTensor(v tensor.Value, dtype tensor.DType) (tensor.Tensor, error) {
	t, ok := v.(tensor.Tensor)
	switch {
	case !ok:
		return t, fmt.Errorf("%w: it is %T, and must be a tensor of %v", tensor.ErrDType, v, dtype)
	case t.Err() != nil:
		return t, t.Err()
	case t.DType() != dtype:
		return t, fmt.Errorf("%w: it holds %v, and must hold %v", tensor.ErrDType, t.DType(), dtype)
	}
	return t, nil
}

// noteSizes gives the axes of l that are symbols their values.
func (s *session) noteSizes(l *tensor.Layout, slots []int) {
	for axis, slot := range slots {
		if slot != lower.NoSlot {
			s.sizes[slot] = int64(l.Dim(axis))
		}
	}
}

func checkShape(t *tensor.Tensor, shape []sym.Dim) error {
	fits := t.Rank() == len(shape)
	for axis, d := range shape {
		size := int64(t.Dim(axis))
		if fixed, ok := d.Int(); ok {
			fits = fits && size == fixed
		} else {
			fits = fits && size <= sym.MaxSize
		}
	}
	if fits {
		return nil
	}
	want := make([]string, len(shape))
	for axis, d := range shape {
		if want[axis] = "any"; d.IsConst() {
			want[axis] = d.String()
		}
	}
	return fmt.Errorf("%w: it has shape %v, and must have %v", tensor.ErrShape, t.Shape(), want)
}

// isForeign reports whether span must be copied for the device's kernels to use
// it. They could read pinned memory where it is, but slowly.
func (s *session) isForeign(span hipgo.Span) bool {
	return span.IsHost() && span.Len() > 0 && s.program.Device.Target().IsGPU()
}

// upload makes t a region: as it is, if it is dense and on the device.
func (s *session) upload(region int, t tensor.Tensor) error {
	s.homes[region].caller = t.Span()
	foreign := s.isForeign(t.Span())
	if t.IsDense() && !foreign {
		s.call.Regions[region] = t.Span()
		return s.program.Device.Check(t.Span())
	}
	dense := t.Layout
	if !t.IsDense() {
		dense = tensor.Dense(t.DType(), t.Shape()...)
	}
	if err := cmp.Or(dense.Err(), s.need(dense.Extent())); err != nil { // with strides of 0, a few bytes can stand for any number
		return err
	}
	if err := s.useOwn(region, dense.Extent()); err != nil {
		return err
	}
	if !foreign {
		return tensile.Copy(s.call.Handle, tensor.View(s.call.Regions[region], dense), t)
	}
	pinned, err := s.reserve(&s.homes[region].pinned, dense.Extent(), (*hipgo.Device).AllocPinned)
	if err != nil {
		return err
	}
	if t.IsDense() {
		err = copyOnHost(pinned, t.Span())
	} else {
		err = tensile.Copy(nil, tensor.View(pinned, dense), t)
	}
	if err != nil {
		return err
	}
	return s.stream().Copy(s.call.Regions[region], pinned)
}

func copyOnHost(dst, src hipgo.Span) error {
	to, err := dst.Bytes()
	if err != nil {
		return err
	}
	from, err := src.Bytes()
	copy(to, from)
	runtime.KeepAlive(dst)
	runtime.KeepAlive(src)
	return err
}

// acceptOutputs checks the outputs that the caller gave, and makes the others.
func (s *session) acceptOutputs(out Values, layouts []tensor.Layout) error {
	for i, port := range s.program.Outputs {
		given := out[port.Name] != nil
		if !given {
			made, err := limit.NewOnHost(layouts[i])
			if err != nil {
				return fmt.Errorf("output %q: %w", port.Name, err)
			}
			out[port.Name] = made
		}
		if err := s.acceptOutput(s.program.OutputRegion(i), out[port.Name], &layouts[i], given); err != nil {
			return fmt.Errorf("output %q: %w", port.Name, err)
		}
	}
	return nil
}

func (s *session) acceptOutput(region int, v tensor.Value, want *tensor.Layout, given bool) error {
	t, err := asTensor(v, want.DType())
	if err != nil {
		return err
	}
	if !t.Matches(*want) {
		return fmt.Errorf("%w: it is %v, and for these inputs must be a dense %v", tensor.ErrShape, t.Layout, *want)
	}
	for other := 0; given && other < region; other++ { // new memory overlaps nothing
		if s.homes[other].caller.Overlaps(t.Span()) {
			return fmt.Errorf("%w: it shares memory with an input or another output; give it its own", tensor.ErrOverlap)
		}
	}
	if s.homes[region].caller = t.Span(); s.isForeign(t.Span()) {
		return s.useOwn(region, want.Extent())
	}
	s.call.Regions[region] = t.Span()
	return s.program.Device.Check(t.Span())
}

// fetchOutputs queues the copies of foreign outputs to pinned memory.
func (s *session) fetchOutputs() error {
	return s.eachForeignOutput(func(device, pinned, _ hipgo.Span) error { return s.stream().Copy(pinned, device) })
}

// deliverOutputs takes them on to the caller, once the stream is idle.
func (s *session) deliverOutputs() error {
	return s.eachForeignOutput(func(_, pinned, caller hipgo.Span) error { return copyOnHost(caller, pinned) })
}

func (s *session) eachForeignOutput(move func(device, pinned, caller hipgo.Span) error) error {
	for i := range s.program.Outputs {
		region := s.program.OutputRegion(i)
		h := &s.homes[region]
		if !s.isForeign(h.caller) {
			continue
		}
		pinned, err := s.reserve(&h.pinned, h.caller.Len(), (*hipgo.Device).AllocPinned)
		if err != nil {
			return err
		}
		if err := move(s.call.Regions[region], pinned, h.caller); err != nil {
			return err
		}
	}
	return nil
}
