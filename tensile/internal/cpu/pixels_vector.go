package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/scalar"
)

// Transforms and stencils both keep a tile of pixels in registers, one vector of
// channels at a time. This is what their code has in common.

// longestRun is how many channels one call may take.
const longestRun = 1024

// pixelsArgs describe a tile of each operand, for a run of channels.
type pixelsArgs struct {
	vectors int
	tail    int // in ragged code, the lanes of its one vector
	views   [maxOperands]pixelsView
}

// A pixelsView is where a tile of an operand is. Its numbers are bytes.
type pixelsView struct {
	origin  unsafe.Pointer
	skip    int    // to the first element, which need not exist
	strides [2]int // down, and across
	next    int    // to the next tile, in code that takes several
}

// A pixelsKey is the part of a key that says how a tile is loaded and stored.
type pixelsKey struct {
	isa               *vec.ISA
	operands          [maxOperands]operand
	firstInput, count int
	value             scalar.Expr
	ragged            bool
}

// newPixelsKey returns false unless vectors can walk every operand along the columns of its port.
func newPixelsKey(m machine, ports []port, firstInput int, value scalar.Expr) (pixelsKey, bool) {
	key := pixelsKey{isa: m.isa, firstInput: firstInput, count: len(ports), value: value}
	for i, p := range ports {
		key.operands[i] = operand{dtype: p.dtype, perRow: p.col == 0}
	}
	return key, m.isa != nil && ports[0].col == 1 && !slices.ContainsFunc(ports, func(p port) bool { return p.isStaged() })
}

// lanes returns how many channels a vector holds. Operand 1 has the type that is computed in.
func (k *pixelsKey) lanes() int { return k.isa.Bytes / k.operands[1].dtype.Compute().Size() }

// A pixelsCode is the code for whole vectors, and for a last part of one.
type pixelsCode [2]*jit.Code

// codeFor returns what get gives for k, as far as so many channels need it.
func (k *pixelsKey) codeFor(channels int, get func() *jit.Code) (code pixelsCode, ok bool) {
	for i, needed := range [2]int{channels / k.lanes(), channels % k.lanes()} {
		if k.ragged = i == 1; needed == 0 {
			continue
		}
		if code[i] = get(); code[i] == nil {
			return code, false
		}
	}
	return code, true
}

// run calls code for so many channels. The arguments start with args, whose views it spoils.
func (code *pixelsCode) run(k *pixelsKey, args *pixelsArgs, channels int) {
	lanes := k.lanes()
	if args.vectors, args.tail = channels/lanes, channels%lanes; args.vectors > 0 {
		code[0].Call(unsafe.Pointer(args))
	}
	if args.tail == 0 {
		return
	}
	for i, op := range k.operands[:k.count] {
		if !op.perRow {
			args.views[i].skip += args.vectors * lanes * op.dtype.Size()
		}
	}
	args.vectors = 1
	code[1].Call(unsafe.Pointer(args))
}

type pixelsEmitter struct {
	emitter
	*pixelsKey
	stored scalar.Expr
	part   vec.Part
	column vec.Word   // of the current vector
	bases  []vec.Word // of the current tile, for each operand
}

// generate has emit write a function, which may compute exprs besides the epilogue.
func (k *pixelsKey) generate(name string, exprs []scalar.Expr, emit func(*pixelsEmitter)) *jit.Code {
	return generate(k.isa, name, func(b vec.Builder) (ok bool) {
		p := &pixelsEmitter{pixelsKey: k, stored: storable(k.value, k.operands[0].dtype)}
		if p.emitter, ok = newEmitter(b, k.isa, k.operands[:], k.firstInput, append(exprs, p.stored)...); !ok {
			return false
		}
		if k.ragged {
			p.part = p.First(p.word(unsafe.Offsetof(pixelsArgs{}.tail)), p.lane)
		}
		for i := range k.count {
			p.bases = append(p.bases, p.viewWord(i, unsafe.Offsetof(pixelsView{}.origin)))
			p.AddWord(p.bases[i], p.viewWord(i, unsafe.Offsetof(pixelsView{}.skip)))
		}
		emit(p)
		return true
	})
}

func (p *pixelsEmitter) viewWord(operand int, offset uintptr) vec.Word {
	return p.word(unsafe.Offsetof(pixelsArgs{}.views) + uintptr(operand)*unsafe.Sizeof(pixelsView{}) + offset)
}

func (p *pixelsEmitter) stride(operand, side int) vec.Word {
	return p.viewWord(operand, unsafe.Offsetof(pixelsView{}.strides)+uintptr(side)*unsafe.Sizeof(0))
}

func (p *pixelsEmitter) eachVector(body func()) {
	p.column = p.ConstWord(0)
	p.Loop(p.word(unsafe.Offsetof(pixelsArgs{}.vectors)), 1, func() {
		body()
		p.advance(p.column, 1)
	})
}

// first returns a pointer to the current vector of the first element of an operand's tile.
func (p *pixelsEmitter) first(operand int) vec.Word {
	if op := p.operands[operand]; !op.perRow {
		return p.PointTo(p.element(p.bases[operand], p.column, op.dtype, 0))
	}
	return p.CopyWord(p.bases[operand])
}

// read returns a vector of an operand, all of whose channels may be one element.
func (p *pixelsEmitter) read(operand int, at vec.Address) vec.Vec {
	if op := p.operands[operand]; op.perRow {
		return p.splat(op.dtype, at)
	}
	return p.load(p.operands[operand].dtype, at, p.part)
}

// A guard runs body if element e, along a side of the tile, exists.
type guard func(side, e int, body func())

func always(_, _ int, body func()) { body() }

// storeRows applies the epilogue to so many rows of results, and writes them to operand 0.
func (p *pixelsEmitter) storeRows(rows int, results func(row int) []vec.Vec, ifExists guard) {
	lefts := make([]vec.Word, p.count)
	each := func(body func(operand int)) {
		body(0)
		for i := p.firstInput; i < p.count; i++ {
			body(i)
		}
	}
	each(func(i int) { lefts[i] = p.first(i) })
	for row := range rows {
		ifExists(0, row, func() {
			pointers := make([]vec.Word, p.count)
			each(func(i int) { pointers[i] = p.CopyWord(lefts[i]) })
			for col, result := range results(row) {
				ifExists(1, col, func() { p.finish(result, pointers) })
				each(func(i int) { p.AddWord(pointers[i], p.stride(i, 1)) })
			}
		})
		each(func(i int) { p.AddWord(lefts[i], p.stride(i, 0)) })
	}
}

func (p *pixelsEmitter) finish(result vec.Vec, pointers []vec.Word) {
	value := p.newBatch(1, func(x scalar.Expr, _ int) vec.Vec {
		n := scalar.Root(x)
		switch n.Op {
		case scalar.OpResult:
			return result
		case scalar.OpArg:
			i := p.firstInput + n.Index
			if ahead := p.operands[i].ahead; ahead != 0 {
				p.Prefetch(vec.At(pointers[i], int(ahead)), fetchLevel)
			}
			return p.read(i, vec.At(pointers[i], 0))
		}
		return 0
	}).eval(p.stored)[0]
	p.store(p.operands[0].dtype, vec.At(pointers[0], 0), value, p.part)
}
