package dnnverb

import (
	"cmp"
	"math/rand/v2"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tensile/tunedb"
	"github.com/shale-go/shale/tools/internal/rig"
)

// A session is where a verb plans its primitive, asks for tensors, and lists the
// steps to run. To verify, the verb sets up a second session, the reference, whose
// floats are float64 and whose inputs are copies of the first's.
//
// A session keeps its first error, so a verb need not check for one.
type session struct {
	precision
	rig *rig.Rig
	dev *hipgo.Device // the rig's, as is h
	h   *tensile.Handle
	// subject is the session that this one is the reference for, or nil.
	subject *session
	// tolerance bounds an output's worst error, over its largest value. A verb may raise it.
	tolerance float64

	random *rand.Rand
	inputs []tensor.Tensor // on the host, as they began
	steps  []step
	notes  []string // rows to print before the steps
	err    error
}

// A step is one call of a primitive.
type step struct {
	name string
	run  func() error
	// inputs and outputs count towards the bandwidth, and outputs are verified.
	inputs, outputs []tensor.Tensor
	flops           float64 // 0 for a call that memory bounds
	// cancelled bounds terms that cancel in the first output, whose rounding is left even if nothing else is.
	cancelled func() float64
	// hidden says that the step only prepares for later ones.
	hidden bool
}

func tensors(list ...tensor.Tensor) []tensor.Tensor { return list }

// tolerances allow for rounding the results, and what one step hands to the next, to each type.
var tolerances = map[tensor.DType]float64{
	tensor.Float64: 1e-11, tensor.Float32: 1e-4, tensor.Float16: 4e-3, tensor.BFloat16: 3e-2,
}

func newSession(dev *hipgo.Device, p precision) (*session, error) {
	r, err := rig.New(dev, tensile.WithStore(tunedb.Open("")))
	if err != nil {
		return nil, err
	}
	return &session{precision: p, rig: r, dev: dev, h: r.Handle, tolerance: tolerances[p.data], random: rand.New(rand.NewPCG(1, 2))}, nil
}

func (s *session) isReference() bool { return s.subject != nil }

// ok keeps err, and reports whether all has gone well so far.
func (s *session) ok(err error) bool {
	s.err = cmp.Or(s.err, err)
	return s.err == nil
}

// add appends a step. Steps run in order, so one may read what another wrote.
func (s *session) add(st step) { s.steps = append(s.steps, st) }

// A twoWay is a plan with one backward direction.
type twoWay[Args any] interface {
	Forward(*tensile.Handle, Args) error
	Backward(*tensile.Handle, Args) error
}

// addBoth appends a plan's steps. Forward always runs, since Backward may read what it writes.
func addBoth[Args any](s *session, way directions, plan twoWay[Args], args Args, forward, backward step) {
	forward.name, forward.run, forward.hidden = "forward", func() error { return plan.Forward(s.h, args) }, !way.forward
	backward.name, backward.run = "backward", func() error { return plan.Backward(s.h, args) }
	if s.add(forward); way.backward {
		s.add(backward)
	}
}

// zeros returns a tensor on the device. Here and below, an unset layout gives an unset tensor.
func (s *session) zeros(l tensor.Layout) tensor.Tensor {
	if l == (tensor.Layout{}) || !s.ok(l.Err()) {
		return tensor.Tensor{}
	}
	span, err := s.rig.Alloc(l.Extent())
	if !s.ok(err) {
		return tensor.Tensor{}
	}
	s.ok(s.h.Stream().Fill(span, 0))
	return tensor.View(span, l)
}

// input returns seeded values: floats from −1 to 1, or integers from −3 to 3.
func (s *session) input(l tensor.Layout) tensor.Tensor {
	if l.DType().IsInteger() {
		return s.uniform(l, -4, 4)
	}
	return s.uniform(l, -1, 1)
}

// uniform returns seeded values between two bounds.
func (s *session) uniform(l tensor.Layout, low, high float64) tensor.Tensor {
	return s.filled(l, func(int) float64 { return low + (high-low)*s.random.Float64() })
}

// filled returns a tensor whose i-th element, in row-major order, is value(i).
func (s *session) filled(l tensor.Layout, value func(i int) float64) tensor.Tensor {
	t := s.zeros(l)
	if t.Err() != nil || s.err != nil {
		return t
	}
	var source tensor.Tensor
	if s.isReference() {
		source = s.subject.inputs[len(s.inputs)]
	} else {
		values := make([]float64, l.Len())
		for i := range values {
			values[i] = value(i)
		}
		source = tensor.From(values).Reshape(l.Shape()...)
	}
	host := hostTensor(l)
	s.inputs = append(s.inputs, host)
	s.ok(cmp.Or(tensile.Copy(nil, host, source), s.h.Stream().Copy(t.Span(), host.Span())))
	return t
}

func hostTensor(l tensor.Layout) tensor.Tensor {
	return tensor.View(tensor.New(tensor.Uint8, l.Extent()).Span(), l)
}

// download returns a dense copy of t on the host: float64 for floats, and otherwise int64.
func (s *session) download(t tensor.Tensor) tensor.Tensor {
	widest := tensor.Int64
	if t.DType().IsFloat() {
		widest = tensor.Float64
	}
	host, wide := hostTensor(t.Layout), tensor.New(widest, t.Shape()...)
	s.ok(cmp.Or(s.h.Stream().Copy(host.Span(), t.Span()), s.h.Sync(), tensile.Copy(nil, wide, host)))
	return wide
}
