package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/shale-go/shale/graph/internal/lower"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Script has all that decides which kernels a run launches.
type Script struct {
	// Size returns the length of an axis of an input, if that varies.
	Size func(input string, axis int) int
	// Read fills in what the run would next read back from the device: sizes
	// that depend on data, or a loop's condition.
	Read func(into []byte)
	// MaxBytes bounds each value, and MaxSegments those that are launched, unless they are 0.
	MaxBytes, MaxSegments int

	launched int
}

var errTooLong = errors.New("the rehearsal is too long")

// Rehearse goes through a run on a [hipgo.Recorder]'s device, where there is no
// data. Like Trace, it must have the program to itself.
func (p *Program) Rehearse(ctx context.Context, script Script) error {
	s, err := p.lease()
	if err != nil {
		return err
	}
	defer p.giveBack(s)
	defer s.forget()
	s.stream().SetContext(ctx)
	s.needed = 0
	p.script, p.onRead, p.MaxBytes = &script, script.Read, script.MaxBytes
	for region, port := range p.Program.Inputs {
		shape := make([]int, port.Rank())
		for axis, d := range port.Shape {
			if size, fixed := d.Int(); fixed {
				shape[axis] = int(size)
			} else {
				shape[axis] = script.Size(port.Name, axis)
			}
		}
		layout := tensor.Dense(port.DType, shape...)
		if err := layout.Err(); err != nil {
			return err
		}
		s.noteSizes(&layout, port.Slots)
		if err := s.useOwn(region, layout.Extent()); err != nil {
			return err
		}
	}
	return s.runSegments(0, func(outputs []tensor.Layout) (err error) {
		for i := range outputs {
			err = errors.Join(err, s.useOwn(p.OutputRegion(i), outputs[i].Extent()))
		}
		return err
	}, nil)
}

// rehearse launches the steps, since a kernel can depend on its operands'
// addresses. Those that run on the host would only meet nonsense.
func (s *session) rehearse(script *Script, steps []*lower.Step) error {
	if script.launched++; script.launched > script.MaxSegments && script.MaxSegments > 0 {
		return errTooLong
	}
	return s.runSteps(slices.DeleteFunc(slices.Clone(steps), func(step *lower.Step) bool { return step.Waits }))
}

// NeedsTrace reports whether the shapes of the inputs do not tell a run's Script.
func (p *Program) NeedsTrace() bool { return p.AllSegments > 1 || p.hasContainers() }

// Shapes returns the Script of a run of a program that needs no trace.
func (p *Program) Shapes(in Values) (Script, error) {
	if err := checkNames("input", in, p.Inputs); err != nil {
		return Script{}, err
	}
	s, err := p.lease()
	if err != nil {
		return Script{}, err
	}
	defer p.giveBack(s)
	defer s.forget()
	err = s.acceptInputs(in)
	return Script{Size: s.inputSizes()}, err
}

// Trace runs the program, and returns the Script that repeats the run on another device.
func (p *Program) Trace(ctx context.Context, in Values) (Script, error) {
	var tape []byte
	p.onRead = func(read []byte) { tape = append(tape, read...) }
	if err := p.Run(ctx, in, Values{}, nil); err != nil {
		return Script{}, err
	}
	replay := func(into []byte) { tape = tape[copy(into, tape):] }
	return Script{Size: p.idle[0].inputSizes(), Read: replay}, nil
}

// inputSizes returns a Script's Size for the latest run.
func (s *session) inputSizes() func(string, int) int {
	sizes, slots := slices.Clone(s.sizes), map[string][]int{}
	for _, port := range s.program.Inputs {
		slots[port.Name] = port.Slots
	}
	return func(input string, axis int) int { return int(sizes[slots[input][axis]]) }
}

// noteRead lets a trace see what has been read back, and a rehearsal invent it.
func (p *Program) noteRead(read hipgo.Span) {
	if p.onRead != nil {
		content, _ := read.Bytes() // it is Go's memory
		p.onRead(content)
	}
}
