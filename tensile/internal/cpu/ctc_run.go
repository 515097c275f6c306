package cpu

import (
	"math"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/tensor"
)

// A lattice is the state of one sequence's task.
type lattice[T float32 | float64] struct {
	*ctc[T]
	at            [nest.CTCLabelLengths + 1]cursor
	memory        unsafe.Pointer
	steps, states int
	// class has each state's class, and first the first state with the same one.
	class, first []int32
}

func (p *ctc[T]) do(c *call, task int, scratch unsafe.Pointer) {
	l := lattice[T]{ctc: p, memory: scratch}
	c.locate(l.at[:], []nest.Axis{p.form.Batch}, task)
	if err := l.readLabels(); err != nil {
		c.fail(err)
		return
	}
	loss := l.sumForward()
	l.store(nest.CTCLoss, 0, loss)
	switch {
	case !p.form.HasGradient:
	case math.IsInf(float64(loss), 1):
		for i := range l.steps * p.form.Classes.Size {
			l.store(nest.CTCGradient, l.place(nest.CTCGradient, i/p.form.Classes.Size, i%p.form.Classes.Size), 0)
		}
	default:
		l.sumBackward()
	}
}

// cell returns where a state is, in one of the rows at an offset in scratch space.
func (l *lattice[T]) cell(offset, row, state int) cursor {
	return cursor{unsafe.Add(l.memory, offset), row*l.width + margin + state}
}

// row returns a row's states, margins and all.
func (l *lattice[T]) row(offset, row int) []T {
	return unsafe.Slice((*T)(l.cell(offset, row, -margin).plus(0, int(unsafe.Sizeof(T(0))))), l.states+2*margin)
}

func (l *lattice[T]) unreachable(offset, row int) []T {
	cells := l.row(offset, row)
	fillWith(unsafe.Pointer(&cells[0]), len(cells), T(math.Inf(-1)))
	return cells[margin:]
}

func (l *lattice[T]) place(operand, step, class int) int {
	return step*l.form.Steps.Strides[operand] + class*l.form.Classes.Strides[operand]
}

func (l *lattice[T]) load(operand, offset int) T {
	t := l.form.Operands[operand].DType
	switch at := l.at[operand].plus(offset, t.Size()); t {
	case tensor.Float16:
		return T((*tensor.F16)(at).Float32())
	case tensor.BFloat16:
		return T((*tensor.BF16)(at).Float32())
	default:
		return *(*T)(at)
	}
}

func (l *lattice[T]) store(operand, offset int, x T) {
	t := l.form.Operands[operand].DType
	switch at := l.at[operand].plus(offset, t.Size()); t {
	case tensor.Float16:
		*(*tensor.F16)(at) = tensor.NewF16(float32(x))
	case tensor.BFloat16:
		*(*tensor.BF16)(at) = tensor.NewBF16(float32(x))
	default:
		*(*T)(at) = x
	}
}

// index reads an integer, which must be under size.
func (l *lattice[T]) index(operand, offset, size, fault int) (int, error) {
	var x int64
	if t := l.form.Operands[operand].DType; t == tensor.Int32 {
		x = int64(*(*int32)(l.at[operand].plus(offset, t.Size())))
	} else {
		x = *(*int64)(l.at[operand].plus(offset, t.Size()))
	}
	if x < 0 || x >= int64(size) {
		return 0, kernel.IndexError(nest.CTCFaults[fault], x, int64(size))
	}
	return int(x), nil
}

func (l *lattice[T]) readLabels() (err error) {
	f := l.form
	if l.steps, err = l.index(nest.CTCLengths, 0, f.Steps.Size+1, nest.BadLength); err != nil {
		return err
	}
	labels, err := l.index(nest.CTCLabelLengths, 0, f.Labels.Size+1, nest.BadLabelLength)
	if err != nil {
		return err
	}
	l.states = 2*labels + 1
	l.class = unsafe.Slice((*int32)(unsafe.Add(l.memory, l.classes)), l.states)
	l.first = unsafe.Slice((*int32)(unsafe.Add(l.memory, l.firsts)), l.states)
	skips := l.unreachable(l.skips, 0)
	for s := range l.states {
		class := f.Blank
		if s%2 == 1 {
			if class, err = l.index(nest.CTCLabels, s/2*f.Labels.Strides[nest.CTCLabels], f.Classes.Size, nest.BadLabel); err != nil {
				return err
			} else if class == f.Blank {
				return kernel.IndexError(nest.CTCFaults[nest.BlankLabel], int64(class), 0)
			}
		}
		l.class[s] = int32(class)
		l.first[s] = int32(slices.Index(l.class, l.class[s]))
		if s >= 2 && l.class[s] != l.class[s-2] {
			skips[s] = 0
		}
	}
	return nil
}

// sumForward returns the loss. Row t+1 of the paths is for step t.
func (l *lattice[T]) sumForward() T {
	l.unreachable(l.paths, 0)[0] = 0
	offsets := 0.0
	for t := range l.steps {
		emissions, normaliser := l.row(l.emissions, t)[margin:], l.load(nest.CTCNormalizers, l.place(nest.CTCNormalizers, t, 0))
		for s, class := range l.class {
			if first := int(l.first[s]); first < s {
				emissions[s] = emissions[first]
			} else {
				emissions[s] = l.load(nest.CTCLogits, l.place(nest.CTCLogits, t, int(class))) - normaliser
			}
		}
		copy(l.row(l.paths, t+1)[:margin], l.row(l.paths, t))
		l.forward.run([]cursor{
			l.cell(l.paths, t+1, 0), l.cell(l.totals, 0, 0), l.cell(l.paths, t, 0), l.cell(l.paths, t, -1), l.cell(l.paths, t, -2),
			l.cell(l.skips, 0, 0), l.cell(l.emissions, t, 0),
		}, 1, l.states, l.memory)
		offsets += float64(l.row(l.totals, 0)[margin])
	}
	ends := l.row(l.paths, l.steps)[margin+l.states-2:]
	peak := max(ends[0], ends[1], T(lowest(l.form.Compute())))
	return -T(offsets + float64(peak) + math.Log(math.Exp(float64(ends[0]-peak))+math.Exp(float64(ends[1]-peak))))
}

// sumBackward takes each state's share of the alignments from its class's gradient.
func (l *lattice[T]) sumBackward() {
	l.unreachable(l.later, (l.steps+1)%2)
	l.unreachable(l.later, l.steps%2)[l.states-1] = 0
	totals := l.row(l.totals, 0)[margin:]
	for t := l.steps - 1; t >= 0; t-- {
		after, paths := (t+1)%2, l.cell(l.paths, t+1, 0)
		l.backward.run([]cursor{
			l.cell(l.later, t%2, 0), l.cell(l.totals, 0, 0), l.cell(l.later, after, 0), l.cell(l.later, after, 1), l.cell(l.later, after, 2),
			l.cell(l.skips, 0, 2), l.cell(l.emissions, t, 0), paths,
		}, 1, l.states, l.memory)
		for s, first := range slices.Backward(l.first) {
			if int(first) < s {
				totals[first] += totals[s]
				continue
			}
			at := l.place(nest.CTCGradient, t, int(l.class[s]))
			l.store(nest.CTCGradient, at, l.load(nest.CTCGradient, at)-totals[s])
		}
	}
}
