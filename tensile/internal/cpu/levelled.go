package cpu

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A Levelling is how a packed B is made ready for a pairing. Each column is scaled by a power
// of two, to a length of about 1, and every product's epilogue scales its sums back.
// Notes on each matrix follow the panels of the last.
type Levelling struct {
	isa           *vec.ISA
	matrices      int
	k, panels     int
	width, blockK int
}

// notes are those of one matrix. Columns are counted in whole panels.
type notes struct {
	factors []float32 // that restore each column
	starts  []float32 // for each block of k and each column, the sum of ∓b₀b₁
	// For each row: its mean square over that of all, or NaN if B should not be paired; and its sign in pairSigns.
	shares, signs []float32
}

func (n *notes) suitsPairs() bool { return !math.IsNaN(float64(n.shares[0])) }

// widestSquares, and its inverse, bound the sums of squares that neither overflow nor lose their terms.
const widestSquares = 0x1p80

// levels reports whether a packed B of k × n elements is levelled. Smaller ones would not repay scaling A.
func (m machine) levels(t tensor.DType, k, n int) bool {
	const leastK, leastN = 64, 96
	return m.adders && t == tensor.Float32 && k >= leastK && n >= leastN
}

func (m machine) levelsB(f *nest.Contraction) bool {
	return f.Panel != 0 && f.Quantized == nil && m.levels(f.Operands[nest.B].DType, f.K.Size, f.N.Size)
}

// levelling takes the bytes of all the panels.
func (m machine) levelling(k, n, bytes int) *Levelling {
	const longestBlock, unit = 528, 48 // whole groups of pairedSteps, and whole lines
	l := &Levelling{isa: m.isa, k: k, width: m.tileShape(tensor.Float32).cols(), blockK: evenStep(k, longestBlock, unit)}
	l.panels = ceilDiv(n, l.width)
	l.matrices = bytes / tensor.Float32.Size() / l.matrixSize()
	return l
}

// LevellingOf returns nil if b is packed as it is.
func LevellingOf(t hipgo.Target, b, packing tensor.Layout) *Levelling {
	if m := machineFor(t); m.levels(b.DType(), b.Dim(-2), b.Dim(-1)) {
		return m.levelling(b.Dim(-2), b.Dim(-1), packing.Extent())
	}
	return nil
}

// These count elements.
func (l *Levelling) matrixSize() int { return l.panels * l.k * l.width }
func (l *Levelling) notesSize() int {
	return roundUp((1+ceilDiv(l.k, l.blockK))*l.panels*l.width+2*l.k, l.width)
}

// Bytes returns the size of the panels and the notes.
func (l *Levelling) Bytes() int {
	return l.matrices * (l.matrixSize() + l.notesSize()) * tensor.Float32.Size()
}

func (l *Levelling) panel(packed unsafe.Pointer, matrix, i int) []float32 {
	return unsafe.Slice((*float32)(packed), l.matrices*l.matrixSize())[(matrix*l.panels+i)*l.k*l.width:][:l.k*l.width]
}

func (l *Levelling) notes(packed unsafe.Pointer, matrix int) notes {
	all := unsafe.Slice((*float32)(packed), l.Bytes()/tensor.Float32.Size())[l.matrices*l.matrixSize()+matrix*l.notesSize():]
	cols := l.panels * l.width
	rows := all[(1+ceilDiv(l.k, l.blockK))*cols:]
	return notes{all[:cols], all[cols : len(all)-len(rows)], rows[:l.k], rows[l.k : 2*l.k]}
}

func (r *rectangle) notesOfB() notes {
	b := r.at[nest.B]
	return r.levelling.notes(b.origin, b.offset/r.levelling.matrixSize())
}

// restoreColumns gives the epilogue a last input: the factors of a levelled B.
func (p *contraction) restoreColumns() {
	f := *p.form
	sum := expr.Mul(expr.Result(0, p.sum), expr.Arg(len(p.output)-1, p.sum))
	f.Value = expr.Substitute(f.Value, nil, []expr.Expr{sum})
	p.form, p.output = &f, append(p.output, port{dtype: p.sum, col: 1})
}

// Apply levels the panels at the start of span, and writes the notes.
func (l *Levelling) Apply(span hipgo.Span) error {
	memory, err := span.Bytes()
	if err != nil {
		return err
	}
	packed, code := unsafe.Pointer(unsafe.SliceData(memory[:l.Bytes()])), levelCodeFor(l.isa, l.width)
	for matrix := range l.matrices {
		n := l.notes(packed, matrix)
		clear(n.shares)
		for k := range n.signs {
			n.signs[k] = pairSigns[k%pairedSteps]
		}
		clear(n.signs[l.k-l.k%pairedSteps:])
		if code.measure == nil || code.scale == nil {
			fillWith(unsafe.Pointer(&n.factors[0]), len(n.factors), float32(1))
			n.shares[0] = float32(math.NaN())
			continue
		}
		var seen census
		for i := range l.panels {
			l.levelPanel(code, l.panel(packed, matrix, i), &n, i*l.width, &seen)
		}
		var total float32
		for _, share := range n.shares {
			total += share
		}
		for k := range n.shares {
			n.shares[k] *= float32(l.k) / total
		}
		if !seen.isDense() || !(total <= widestSquares) {
			n.shares[0] = float32(math.NaN())
		}
	}
	return nil
}

// Undo writes the panels of levelled, as they were, to the start of a span of its size.
func (l *Levelling) Undo(to, levelled hipgo.Span) error {
	memory, err := to.Bytes()
	from, fromErr := levelled.Bytes()
	if err = cmp.Or(err, fromErr); err != nil {
		return err
	}
	copy(memory, from)
	packed := unsafe.Pointer(unsafe.SliceData(memory[:l.Bytes()]))
	for matrix := range l.matrices {
		for i, factors := range slices.Collect(slices.Chunk(l.notes(packed, matrix).factors, l.width)) {
			for row := range slices.Chunk(l.panel(packed, matrix, i), l.width) {
				for j, factor := range factors {
					row[j] *= factor
				}
			}
		}
	}
	return nil
}

// A census sums, over some columns, the share of elements that are zero, and that which effectively take part.
type census struct{ columns, zeros, effective float32 }

// isDense tells learnt weights from a selection or a bank of filters. A column of those must
// not feel the rounding of elements of A that it leaves out, which may be far larger.
func (c census) isDense() bool { return c.zeros <= c.columns/8 && c.effective >= c.columns/8 }

func (l *Levelling) levelPanel(code levelCode, panel []float32, n *notes, col int, seen *census) {
	var args levelArgs
	for k := 0; k < l.k; k += l.blockK {
		args.first, args.rows = &panel[k*l.width], min(l.blockK, l.k-k)
		code.measure.Call(unsafe.Pointer(&args))
	}
	for j := range l.width {
		squares, sizes, rows := args.squares[j], args.sizes[j], float32(l.k)
		length := float64(sizes) / math.Sqrt(float64(rows)) // if the squares are out of range
		if squares > 1/widestSquares && squares < widestSquares {
			length = math.Sqrt(float64(squares))
			*seen = census{seen.columns + 1, seen.zeros + args.zeros[j]/rows, seen.effective + sizes*sizes/squares/rows}
		}
		const farthest = 126 // of the exponents whose inverses are normal too
		_, exponent := math.Frexp(length / math.Sqrt2)
		n.factors[col+j] = float32(math.Ldexp(1, min(max(exponent, -farthest), farthest)))
		if args.scales[j] = 1 / n.factors[col+j]; sizes == 0 {
			n.factors[col+j] = 0 // which leaves nothing of a pair's rounding
		}
	}
	for k := 0; k < l.k; k += l.blockK {
		args.first, args.rows = &panel[k*l.width], min(l.blockK, l.k-k)
		args.shares, args.starts = &n.shares[k], &n.starts[k/l.blockK*len(n.factors)+col]
		code.scale.Call(unsafe.Pointer(&args))
	}
}

// widestPanel is in elements of float32.
const widestPanel = 64

// levelArgs describe some rows of a panel.
type levelArgs struct {
	first          *float32
	rows           int
	shares, starts *float32
	// For each column: what measure adds to, and what scale multiplies by.
	squares, sizes, zeros, scales [widestPanel]float32
}

type levelCode struct{ measure, scale *jit.Code }

var levelCodes cache[*vec.ISA, levelCode]

func levelCodeFor(isa *vec.ISA, width int) levelCode {
	return levelCodes.get(&isa, func() levelCode {
		code := func(name string, emit func(floatEmitter, int)) *jit.Code {
			return generate(isa, name, func(b vec.Builder) bool {
				e := newFloatEmitter(b, isa)
				emit(e, width/e.lanes)
				return true
			})
		}
		return levelCode{code("measure columns", floatEmitter.measureColumns), code("scale columns", floatEmitter.scaleColumns)}
	})
}

// columns loads so many vectors of an array in the arguments.
func (e floatEmitter) columns(offset uintptr, vectors int) (xs []vec.Vec) {
	for v := range vectors {
		xs = append(xs, e.Load(e.lane, e.field(offset+uintptr(v*e.bytes())), vec.All))
	}
	return xs
}

func (e floatEmitter) measureColumns(vectors int) {
	var args levelArgs
	arrays := []uintptr{unsafe.Offsetof(args.squares), unsafe.Offsetof(args.sizes), unsafe.Offsetof(args.zeros)}
	squares, sizes, zeros := e.columns(arrays[0], vectors), e.columns(arrays[1], vectors), e.columns(arrays[2], vectors)
	row, zero, one := e.word(unsafe.Offsetof(args.first)), e.zero(), e.Copy(e.number(1))
	e.Loop(e.word(unsafe.Offsetof(args.rows)), 1, func() {
		for v := range vectors {
			x := e.Load(e.lane, vec.At(row, v*e.bytes()), vec.All)
			e.AddProduct(e.lane, squares[v], x, x)
			e.Set(sizes[v], e.op(scalar.OpAdd, sizes[v], e.op(scalar.OpAbs, x)))
			e.Set(zeros[v], e.op(scalar.OpAdd, zeros[v], e.op(scalar.OpSelect, e.op(scalar.OpEqual, x, zero), one, zero)))
		}
		e.AddConst(row, vectors*e.bytes())
	})
	for i, sums := range [][]vec.Vec{squares, sizes, zeros} {
		for v, sum := range sums {
			e.Store(e.lane, e.field(arrays[i]+uintptr(v*e.bytes())), sum, vec.All)
		}
	}
}

func (e floatEmitter) scaleColumns(vectors int) {
	var args levelArgs
	scales, starts := e.columns(unsafe.Offsetof(args.scales), vectors), make([]vec.Vec, vectors)
	for v := range starts {
		starts[v] = e.zero()
	}
	row, share, one := e.word(unsafe.Offsetof(args.first)), e.word(unsafe.Offsetof(args.shares)), e.First(e.ConstWord(1), e.lane)
	scaleRow := func() (xs []vec.Vec) {
		squares := e.zero()
		for v, scale := range scales {
			x := e.op(scalar.OpMul, scale, e.Load(e.lane, vec.At(row, v*e.bytes()), vec.All))
			e.Store(e.lane, vec.At(row, v*e.bytes()), x, vec.All)
			e.AddProduct(e.lane, squares, x, x)
			xs = append(xs, x)
		}
		e.Store(e.lane, vec.At(share, 0), e.op(scalar.OpAdd, e.across(scalar.OpAdd, squares), e.Splat(e.lane, vec.At(share, 0))), one)
		e.AddConst(row, vectors*e.bytes())
		e.AddConst(share, e.lane.Size())
		return xs
	}
	rows := e.word(unsafe.Offsetof(args.rows))
	e.Loop(rows, pairedSteps, func() {
		for _, add := range []func(tensor.DType, vec.Vec, vec.Vec, vec.Vec){e.SubtractProduct, e.AddProduct} {
			first, second := scaleRow(), scaleRow()
			for v, start := range starts {
				add(e.lane, start, first[v], second[v])
			}
			scaleRow()
		}
	})
	e.Loop(rows, 1, func() { scaleRow() })
	to := e.word(unsafe.Offsetof(args.starts))
	for v, start := range starts {
		e.Store(e.lane, vec.At(to, v*e.bytes()), start, vec.All)
	}
}
