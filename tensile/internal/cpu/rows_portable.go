package cpu

import (
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/scalar"
)

// chunk is how many elements of a row the interpreter works on at a time.
const chunk = 128

// An interpreter is a rowsKernel in Go. Each subexpression has a column of
// scratch space, and is computed for a whole chunk before the next one is.
type interpreter struct {
	formula
	operands []operand
	columns  map[scalar.Expr]int // offsets in scratch space
	scratch  region

	constants []instruction
	folds     []fold
	perRow    []instruction // these compute and store the outputs with one element for each row
	dense     []instruction // and these the others
}

// An instruction computes a column, fills it from an operand or a constant, or stores it.
type instruction struct {
	column  int
	loop    scalar.Loop
	args    [3]int
	move    scalar.Mover
	operand int
	store   bool
	value   *scalar.Value
}

// A fold is a pass. It sums into a column, whose elements it then combines.
type fold struct {
	body          []instruction
	combine       scalar.Loop
	spread        scalar.Mover
	identity      *scalar.Value
	value, result int // columns
	size          int
}

func newInterpreter(operands []operand, f formula) *interpreter {
	in := &interpreter{formula: f, operands: operands, columns: map[scalar.Expr]int{}}
	for i, p := range f.passes {
		t, identity := p.Value.Type(), scalar.Root(p.Identity).Value
		in.folds = append(in.folds, fold{
			body:    in.compile(p.Value),
			combine: scalar.GoLoop(scalar.Root(scalar.Apply(p.Op, p.Value, p.Value))),
			spread:  scalar.Loader(t), identity: &identity, size: t.Size(),
			value: in.column(p.Value), result: in.column(scalar.Leaf(scalar.OpResult, i, t)),
		})
	}
	in.perRow, in.dense = in.compileOutputs(true), in.compileOutputs(false)
	return in
}

func (in *interpreter) column(x scalar.Expr) int {
	if _, ok := in.columns[x]; !ok {
		in.columns[x] = in.scratch.take(chunk * x.Type().Size())
		if n := scalar.Root(x); n.Op == scalar.OpConst {
			in.constants = append(in.constants, instruction{column: in.columns[x], move: scalar.Loader(n.Type), value: &n.Value})
		}
	}
	return in.columns[x]
}

func (in *interpreter) compile(exprs ...scalar.Expr) (body []instruction) {
	for _, x := range scalar.Order(exprs...) {
		step := instruction{column: in.column(x)}
		switch n := scalar.Root(x); n.Op {
		case scalar.OpConst, scalar.OpResult:
			continue
		case scalar.OpArg:
			step.operand = len(in.values) + n.Index
			step.move = scalar.Loader(in.operands[step.operand].dtype)
		default:
			step.loop = scalar.GoLoop(n)
			for i, arg := range n.Operands() {
				step.args[i] = in.column(arg)
			}
		}
		body = append(body, step)
	}
	return body
}

func (in *interpreter) compileOutputs(perRow bool) []instruction {
	var values []scalar.Expr
	var stores []instruction
	for i, value := range in.values {
		if in.operands[i].perRow == perRow {
			values = append(values, value)
			stores = append(stores, instruction{column: in.column(value), move: scalar.Storer(in.operands[i].dtype), operand: i, store: true})
		}
	}
	return append(in.compile(values...), stores...)
}

func (in *interpreter) run(args *rowsArgs) {
	width := max(min(args.cols, chunk), 1)
	for _, c := range in.constants {
		c.move(unsafe.Add(args.scratch, c.column), unsafe.Pointer(c.value), 0, width)
	}
	for row := range args.rows {
		for i := range in.folds {
			in.fold(&in.folds[i], args, row, width)
		}
		for col := 0; col < args.cols && len(in.dense) > 0; col += chunk {
			in.execute(in.dense, args, row, col, min(args.cols-col, chunk))
		}
		in.execute(in.perRow, args, row, 0, 1)
	}
}

func (in *interpreter) fold(f *fold, args *rowsArgs, row, width int) {
	sums, values := unsafe.Add(args.scratch, f.result), unsafe.Add(args.scratch, f.value)
	f.spread(sums, unsafe.Pointer(f.identity), 0, width)
	for col := 0; col < args.cols; col += chunk {
		n := min(args.cols-col, chunk)
		in.execute(f.body, args, row, col, n)
		f.combine(sums, scalar.Columns{sums, values}, n)
	}
	for n := width; n > 1; n -= n / 2 {
		f.combine(sums, scalar.Columns{sums, unsafe.Add(sums, (n-n/2)*f.size)}, n/2)
	}
	f.spread(sums, sums, 0, width)
}

// execute runs body for n elements of a row, from col on.
func (in *interpreter) execute(body []instruction, args *rowsArgs, row, col, n int) {
	at := func(column int) unsafe.Pointer { return unsafe.Add(args.scratch, column) }
	for i := range body {
		step := &body[i]
		if step.loop != nil {
			step.loop(at(step.column), scalar.Columns{at(step.args[0]), at(step.args[1]), at(step.args[2])}, n)
			continue
		}
		op, v, stride := in.operands[step.operand], args.views[step.operand], 1
		if op.perRow {
			stride = 0
		}
		memory := unsafe.Add(v.first, row*v.row+col*stride*op.dtype.Size())
		if step.store {
			step.move(memory, at(step.column), stride, n)
		} else {
			step.move(at(step.column), memory, stride, n)
		}
	}
}
