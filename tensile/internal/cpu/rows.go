package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// An operand is what an inner loop knows of one.
type operand struct {
	dtype  tensor.DType
	perRow bool // it has one element for each row; otherwise a row is dense
	// counts says that generated code works its elements out, as the counter that its view points at says.
	counts bool
	// For what no cache holds: an output streams past them, and an input is fetched so many bytes ahead.
	streams bool
	ahead   int32
	// again has every stage fetch it, the last one twice as far, for a block that takes its rows singly.
	again bool
}

// A formula says what to compute for each row: the passes, and then the value
// of each output. The outputs are the first operands, and the inputs follow.
type formula struct {
	passes []nest.Pass
	values []scalar.Expr
}

// exprs returns the values of the passes, and then those of the outputs.
func (f formula) exprs() (all []scalar.Expr) {
	for _, p := range f.passes {
		all = append(all, p.Value)
	}
	return append(all, f.values...)
}

// reads returns whether f uses each input.
func (f formula) reads() (inputs [maxOperands + nest.MaxPasses]bool) {
	for _, x := range scalar.Order(f.exprs()...) {
		if n := scalar.Root(x); n.Op == scalar.OpArg {
			inputs[n.Index] = true
		}
	}
	return inputs
}

// vectorised returns f as an emitter takes it.
func (f formula) vectorised(operands []operand) (v formula) {
	for _, p := range f.passes {
		p.Value = scalar.Vectorise(p.Value)
		v.passes = append(v.passes, p)
	}
	for i, value := range f.values {
		v.values = append(v.values, storable(value, operands[i].dtype))
	}
	return v
}

// A view is where a block of an operand is.
type view struct {
	first unsafe.Pointer
	row   int // bytes from one row to the next
}

type rowsArgs = rowsArgsWith[[maxOperands]view]

type rowsArgsWith[Views any] struct {
	rows, cols   int
	scratch      unsafe.Pointer
	bufferStride int
	views        Views
}

// A rowsKernel computes a formula over a block.
type rowsKernel struct {
	code    *jit.Code
	twin    *interpreter      // if there is no code
	reads   [maxOperands]bool // whether the formula uses each input
	buffers int               // rows of scratch space that the code needs
	stages  int               // how many times it reads a row
	isLong  bool              // one of which has long chains of operations
	cycles  float64           // roughly, for each element
}

type rowsKey struct {
	isa      *vec.ISA
	operands [maxOperands]operand
	passes   [nest.MaxPasses]nest.Pass
	values   [maxOperands]scalar.Expr
}

var rowsKernels cache[rowsKey, *rowsKernel]

func rowsKernelFor(isa *vec.ISA, operands []operand, f formula) *rowsKernel {
	key := rowsKey{isa: isa}
	copy(key.operands[:], operands)
	copy(key.passes[:], f.passes)
	copy(key.values[:], f.values)
	return rowsKernels.get(&key, func() *rowsKernel {
		k := &rowsKernel{}
		reads := f.reads()
		copy(k.reads[len(f.values):], reads[:])
		operands := slices.Clone(operands)
		for i := range operands {
			operands[i].counts = operands[i].counts && k.reads[i]
		}
		name := fmt.Sprintf("rows %v operands=%d passes=%d", operands[0].dtype, len(operands), len(f.passes))
		k.code = generate(isa, name, func(b vec.Builder) bool { return emitRows(b, isa, operands, f, k) })
		if k.code == nil {
			k.twin = newInterpreter(operands, f)
			k.cycles = float64(2 * (len(operands) + len(k.twin.columns)))
		}
		return k
	})
}

// bufferStride is the bytes between the code's rows of scratch space.
func bufferStride(cols int) int { return roundUp(8*cols, cacheLine) }

// scratch returns the bytes that k needs for rows of up to cols elements.
func (k *rowsKernel) scratch(cols int) int {
	if k.code == nil {
		return k.twin.scratch.bytes
	}
	return k.buffers * bufferStride(cols)
}

func (k *rowsKernel) run(args *rowsArgs) {
	if k.code == nil {
		k.twin.run(args)
		return
	}
	args.bufferStride = bufferStride(args.cols)
	k.code.Call(unsafe.Pointer(args))
}
