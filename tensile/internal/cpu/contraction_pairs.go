package cpu

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A pairing puts to work the adders that a product would leave idle. By Winograd's identity of 1968,
//
//	a₀b₀ + a₁b₁ = (a₀ + b₁)(a₁ + b₀) − a₀a₁ − b₀b₁
//
// and the last two terms belong to a whole row of A and a whole column of B. So two steps of k
// take one multiplication and two additions, and a third step fills the multiplier's spare turn.
// Every other pair subtracts instead, which changes the sign of those terms and keeps their sums small.
//
// That rounds about as well as the plain sum only if a and b are of a size. So B has been levelled,
// and each row of A is scaled to match as it is packed. A block of A that it would not suit goes to plain tiles.
type pairing struct {
	scale *jit.Code
	plain func() *contraction // the same blocks, without pairs; nil if that has no code
}

// pairedSteps of k are a pair that adds, a plain step, a pair that subtracts and a plain step.
const pairedSteps = 6

// pairSigns has the sign of a₀a₁ at the first step of each pair.
var pairSigns = [pairedSteps]float32{0: 1, 3: -1}

// rowTerms is how many numbers follow a scaled row of A: the factor and then the term that complete its sums.
const rowTerms = 2

// pairsPay reports whether f may be paired, and has the rows to make the multiplier its limit.
func (m machine) pairsPay(f *nest.Contraction) bool {
	return f.Paired && m.levelsB(f) && !f.Bounded && f.M.Size > 2*maxTileRows
}

// choosePairs gives p paired tiles, if there is code for them.
func (p *contraction) choosePairs(m machine) bool {
	scale := scaleRowsCode(m.isa)
	if scale == nil {
		return false
	}
	p.pairs = &pairing{scale: scale, plain: sync.OnceValue(func() *contraction {
		plain := *p
		plain.pairs, plain.finals, plain.partials = nil, nil, nil
		if plain.chooseCode(m); (plain.finals == nil) != (p.finals == nil) || (plain.partials == nil) != (p.partials == nil) {
			return nil
		}
		return &plain
	})}
	if p.chooseCode(m); !p.hasCode() {
		p.pairs = nil
	}
	return p.pairs != nil
}

var errNoPlainTiles = errors.New("the code of a matrix product could not be generated")

// pairedBlockOfA is blockOfA for the paired product p. It makes the rectangle p's, or else its plain twin's.
func (r *rectangle) pairedBlockOfA(c *call, p *contraction, rows interval) (a view, ok bool) {
	r.contraction = p
	if notes := r.notesOfB(); notes.suitsPairs() {
		scaled := view{unsafe.Add(r.memory, r.aBuffer), r.packedRow() * r.sum.Size()}
		var args scaleRowsArgs
		args.from, args.to, args.rows, args.cols = r.blockOfA(rows), scaled, rows.len(), r.k.len()
		args.shares, args.signs = &notes.shares[r.k.first], &notes.signs[r.k.first]
		args.blocks = float32(r.form.K.Size) / float32(r.k.len())
		if p.pairs.scale.Call(unsafe.Pointer(&args)); args.unsuited == 0 {
			return scaled, true
		}
	}
	if r.contraction = p.pairs.plain(); r.contraction == nil {
		c.fail(errNoPlainTiles)
		return view{}, false
	}
	return r.blockOfA(rows), true
}

// pairedStart returns what the sums of a panel start from, in the current block of k.
func (r *rectangle) pairedStart(panel int) unsafe.Pointer {
	notes := r.notesOfB()
	return unsafe.Pointer(&notes.starts[r.k.first/r.blockK*len(notes.factors)+panel*r.shape.cols()])
}

type scaleRowsArgs struct {
	from, to      view
	rows, cols    int
	shares, signs *float32 // of B's notes, for each column
	blocks        float32  // how many times cols the whole sum is
	unsuited      uint32   // a result: unless 0, some row should not be paired
}

var scaleRowsCodes cache[*vec.ISA, *jit.Code]

func scaleRowsCode(isa *vec.ISA) *jit.Code {
	return scaleRowsCodes.get(&isa, func() *jit.Code {
		return generate(isa, "scale rows", func(b vec.Builder) bool {
			newFloatEmitter(b, isa).scaleRows()
			return true
		})
	})
}

// A rowMeasure is what scaleRows sums over a row.
type rowMeasure struct {
	squares, weighted vec.Vec // the latter by B's shares
	pairs             vec.Vec // ±a₀a₁
	bits              vec.Vec // all of them, or-ed
}

// scaleRows copies each row, times the power of two that gives it the size of a column of B.
func (e floatEmitter) scaleRows() {
	var args scaleRowsArgs
	from, to := e.word(unsafe.Offsetof(args.from)), e.word(unsafe.Offsetof(args.to))
	fromRow := e.word(unsafe.Offsetof(args.from) + unsafe.Offsetof(args.from.row))
	one, unsuited := e.First(e.ConstWord(1), e.lane), e.zero()
	e.Loop(e.word(unsafe.Offsetof(args.rows)), 1, func() {
		m := e.measureRow(from)
		squares := e.across(scalar.OpAdd, m.squares)
		e.Set(unsuited, e.op(scalar.OpOr, unsuited, e.unsuited(squares, e.across(scalar.OpAdd, m.weighted), m.bits)))
		scale, factor := e.rootScales(e.op(scalar.OpMul, squares, e.Splat(e.lane, e.field(unsafe.Offsetof(args.blocks)))))

		source, target, rest := e.CopyWord(from), e.CopyWord(to), e.word(unsafe.Offsetof(args.cols))
		copyScaled := func(part vec.Part) {
			e.Store(e.lane, vec.At(target, 0), e.op(scalar.OpMul, scale, e.Load(e.lane, vec.At(source, 0), part)), part)
		}
		e.Loop(rest, e.lanes, func() {
			e.Prefetch(vec.Address{Base: source, Index: fromRow, Scale: 2}, 1)
			copyScaled(vec.All)
			e.AddConst(source, e.bytes())
			e.AddConst(target, e.bytes())
		})
		e.IfPositive(rest, func() { copyScaled(e.First(rest, e.lane)) })

		end := vec.Address{Base: target, Index: rest, Scale: e.lane.Size()}
		e.Store(e.lane, end, e.op(scalar.OpAnd, factor, e.op(scalar.OpLess, e.zero(), squares)), one) // zeros give zeros
		end.Offset += e.lane.Size()
		e.Store(e.lane, end, e.op(scalar.OpNeg, e.op(scalar.OpMul, scale, e.across(scalar.OpAdd, m.pairs))), one)
		e.AddWord(from, fromRow)
		e.AddWord(to, e.word(unsafe.Offsetof(args.to)+unsafe.Offsetof(args.to.row)))
	})
	e.Store(e.lane, e.field(unsafe.Offsetof(args.unsuited)), e.across(scalar.OpOr, unsuited), one)
}

func (e floatEmitter) measureRow(row vec.Word) rowMeasure {
	var args scaleRowsArgs
	m := rowMeasure{e.zero(), e.zero(), e.zero(), e.zero()}
	at, shares, signs := e.CopyWord(row), e.word(unsafe.Offsetof(args.shares)), e.word(unsafe.Offsetof(args.signs))
	measure := func(part, followed vec.Part) {
		x := e.loadOrZero(vec.At(at, 0), part)
		square := e.op(scalar.OpMul, x, x)
		e.Set(m.squares, e.op(scalar.OpAdd, m.squares, square))
		e.AddProduct(e.lane, m.weighted, square, e.loadOrZero(vec.At(shares, 0), part))
		signed := e.op(scalar.OpMul, x, e.loadOrZero(vec.At(signs, 0), part))
		e.AddProduct(e.lane, m.pairs, signed, e.loadOrZero(vec.At(at, e.lane.Size()), followed))
		e.Set(m.bits, e.op(scalar.OpOr, m.bits, x))
	}
	followed := e.word(unsafe.Offsetof(args.cols)) // the elements that have one after them
	e.AddConst(followed, -1)
	e.Loop(followed, e.lanes, func() {
		measure(vec.All, vec.All)
		for _, pointer := range []vec.Word{at, shares, signs} {
			e.AddConst(pointer, e.bytes())
		}
	})
	rest := e.CopyWord(followed)
	e.AddConst(rest, 1)
	measure(e.First(rest, e.lane), e.First(followed, e.lane))
	return m
}

// unsuited is true in some lane if a row is not finite, is too large or too small to square,
// or has its large elements where B has small ones. Their rounding would then swamp the true terms.
func (e floatEmitter) unsuited(squares, weighted, bits vec.Vec) vec.Vec {
	const mostSkew = 4 // in squares, so it doubles the error
	not := func(x vec.Vec) vec.Vec { return e.op(scalar.OpNot, x) }
	skewed := not(e.op(scalar.OpLessEqual, squares, e.op(scalar.OpMul, weighted, e.number(mostSkew))))
	nonzero := not(e.op(scalar.OpEqual, bits, e.zero()))
	small := e.op(scalar.OpAnd, nonzero, e.op(scalar.OpLess, squares, e.number(1/widestSquares)))
	return e.op(scalar.OpOr, e.op(scalar.OpOr, skewed, small), e.op(scalar.OpLess, e.number(widestSquares), squares))
}

// rootScales returns a power of two, and its inverse, whose square times x is from ½ to 2.
func (e floatEmitter) rootScales(x vec.Vec) (scale, inverse vec.Vec) {
	const fraction, bias = 23, 127
	whole := func(op scalar.Op, a, b vec.Vec) vec.Vec { return e.Apply(op, tensor.Int32, a, b) }
	exponent := whole(scalar.OpAdd, whole(scalar.OpShiftInZeros, x, e.int32(fraction+1)), e.int32((bias+1)/2))
	inverse = whole(scalar.OpShiftLeft, exponent, e.int32(fraction))
	return whole(scalar.OpSub, e.Copy(e.int32(2*bias<<fraction)), inverse), inverse
}
