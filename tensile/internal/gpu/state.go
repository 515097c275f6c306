package gpu

import (
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/tensor"
)

// state is what a Context keeps between runs.
type state struct {
	args hipgo.Args
	runs [][]kernel.Arg // during RunEach, those that the next launch takes

	// A Gather writes its faults to pinned memory, under a number that stands for its
	// name. The number is an argument, so it is still right when a graph replays.
	buffer  *hipgo.Buffer
	faults  *faults
	names   []string
	numbers map[string]int64
}

// faults is the array of Fault in fault.hip. A name of 0 means none.
type faults [tensor.MaxRank]struct{ name, index, size int64 }

func stateOf(c *kernel.Context) *state {
	if c.State == nil {
		c.State = &state{}
	}
	return c.State.(*state)
}

// report returns where the Gather called name reports, and under which number.
func (s *state) report(dev *hipgo.Device, name string) (hipgo.Span, int64, error) {
	if s.buffer == nil {
		buffer, err := dev.AllocPinned(int(unsafe.Sizeof(faults{})))
		if err != nil {
			return hipgo.Span{}, 0, err
		}
		memory, err := buffer.Span().Bytes()
		if err != nil {
			return hipgo.Span{}, 0, err
		}
		clear(memory)
		s.buffer, s.faults, s.numbers = buffer, (*faults)(unsafe.Pointer(&memory[0])), map[string]int64{}
	}
	number := s.numbers[name]
	if number == 0 {
		s.names = append(s.names, name)
		number = int64(len(s.names))
		s.numbers[name] = number
	}
	return s.buffer.Span(), number, nil
}

// Check implements kernel.State.
func (s *state) Check() error {
	if s.faults == nil {
		return nil
	}
	for _, fault := range s.faults {
		if fault.name != 0 {
			*s.faults = faults{}
			return kernel.IndexError(s.names[fault.name-1], fault.index, fault.size)
		}
	}
	return nil
}

// Close implements kernel.State.
func (s *state) Close() error {
	s.faults = nil
	return s.buffer.Close()
}
