package gpu

import (
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// A launch is one kernel, bound to its sizes. Its arguments are the geometry, any
// that its family adds, and the operands.
type launch struct {
	spec     spec
	shape    hipgo.Launch
	geometry []byte
	operands []nest.Operand
	// alignment is what each wide operand's address must be a multiple of, and 0 for the others.
	alignment [problem.MaxOperands]uint8

	code     *code
	function *hipgo.Function
}

func newLaunch(name string, sig *nest.Signature, vector int) *launch {
	l := &launch{operands: sig.Operands}
	l.spec = spec{kernel: name, vector: vector, slots: len(sig.Operands), firstInput: sig.FirstInput}
	for i, op := range sig.Operands {
		l.spec.operands[i] = operand{dtype: op.DType, source: op.Source}
	}
	return l
}

// walk sets how an operand is accessed, in chunks of the given length.
func (l *launch) walk(operand, vector int, how access) {
	op := &l.spec.operands[operand]
	if op.source != problem.Memory {
		return
	}
	op.access, l.alignment[operand] = how, 0
	if how == wide {
		l.alignment[operand] = uint8(min(vector*op.dtype.Size(), chunkBytes))
	}
}

// walkAll classifies every operand, for chunks along one axis.
func (l *launch) walkAll(along *nest.Axis, others ...[]nest.Axis) {
	for i := range l.operands {
		l.walk(i, l.spec.vector, accessOf(i, l.spec.vector, along, others...))
	}
}

// maxGridWidth keeps the threads along x under 2³², which is AMD's limit.
const maxGridWidth = 1 << 21

// over completes l with its geometry and its grid.
func (l *launch) over(g *geometry, blocks, threads int) {
	l.geometry, l.spec.wideIndex = g.bytes(), g.wide
	layers := ceilDiv(blocks, maxGridWidth)
	l.shape = hipgo.Launch{Grid: [3]int{ceilDiv(blocks, layers), 1, layers}, Block: [3]int{threads}, Dependent: true}
}

func (l *launch) launches() []*launch { return []*launch{l} }

// Run implements kernel.Runner, for a family that adds no arguments.
func (l *launch) Run(c *kernel.Context, args []kernel.Arg) error {
	return l.finish(c, l.begin(c), l.shape, args)
}

// begin starts the list of arguments.
func (l *launch) begin(c *kernel.Context) *hipgo.Args {
	list := &stateOf(c).args
	list.Reset()
	list.Bytes(l.geometry)
	return list
}

// finish adds the operands to the list, and queues the kernel.
func (l *launch) finish(c *kernel.Context, list *hipgo.Args, shape hipgo.Launch, args []kernel.Arg) error {
	defer list.Reset() // so as to keep none of the caller's memory alive
	var misaligned uint32
	for i := range l.operands {
		op, arg := &l.operands[i], &args[i]
		if op.Source != problem.Memory {
			list.Bytes(unsafe.Slice((*byte)(unsafe.Pointer(&arg.Value)), op.DType.Size()))
			continue
		}
		origin, err := atOrigin(op, arg.Span)
		if err != nil {
			return err
		}
		if l.misaligns(i, origin) {
			misaligned |= 1 << i
		}
		list.Span(origin)
	}
	if runs := stateOf(c).runs; runs != nil {
		return l.finishEach(c, list, shape, runs)
	}
	function, err := l.variant(misaligned)
	if err != nil {
		return err
	}
	return c.Stream.Launch(function, shape, list)
}

func (l *launch) misaligns(operand int, origin hipgo.Span) bool {
	return l.alignment[operand] != 0 && origin.Address()&uintptr(l.alignment[operand]-1) != 0
}

func atOrigin(op *nest.Operand, span hipgo.Span) (hipgo.Span, error) {
	if op.Extent == 0 {
		return hipgo.Span{}, nil
	}
	offset := op.Origin * op.DType.Size()
	return span.Slice(offset, span.Len()-offset)
}

// variant returns the kernel that takes the given operands an element at a time.
// It divides the work in the same way, so its results are the same to the bit.
func (l *launch) variant(misaligned uint32) (*hipgo.Function, error) {
	if misaligned == 0 {
		return l.function, nil
	}
	s := l.spec
	for i := range l.operands {
		if misaligned>>i&1 != 0 {
			s.operands[i].access = unit
		}
	}
	return l.code.function(&s)
}
