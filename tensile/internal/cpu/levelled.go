package cpu

import (
	"cmp"
	"math"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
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

func (n *notes) forbidPairs() { n.shares[0] = float32(math.NaN()) }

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
func (l *Levelling) Apply(stream *hipgo.Stream, span hipgo.Span) error {
	const mostTasks, panelsInTask = 16, 3
	memory, err := span.Bytes()
	if err != nil {
		return err
	}
	job := &levelJob{Levelling: l, code: levelCodeFor(l.isa, l.width), packed: unsafe.Pointer(unsafe.SliceData(memory[:l.Bytes()]))}
	job.seen = make([]census, min(ceilDiv(l.panels, panelsInTask), mostTasks))
	job.shares = make([]float32, len(job.seen)*l.k)
	for ; job.matrix < l.matrices; job.matrix++ {
		n := l.notes(job.packed, job.matrix)
		if !job.code.exists() {
			fillWith(unsafe.Pointer(&n.factors[0]), len(n.factors), float32(1))
			n.forbidPairs()
			continue
		}
		clear(job.seen)
		clear(job.shares)
		if err := stream.Parallel(len(job.seen), job); err != nil {
			return err
		}
		job.noteRows(&n)
	}
	return nil
}

// A levelJob levels one matrix. Each task has some panels, and its own census and shares.
type levelJob struct {
	*Levelling
	code   levelCode
	packed unsafe.Pointer
	matrix int
	seen   []census
	shares []float32
}

func (j *levelJob) Do(task, _ int) {
	n := j.notes(j.packed, j.matrix)
	n.shares = j.shares[task*j.k:][:j.k]
	var seen census
	for i, end := share(j.panels, len(j.seen), task); i < end; i++ {
		j.levelPanel(j.code, j.panel(j.packed, j.matrix, i), &n, i*j.width, &seen)
	}
	j.seen[task] = seen
}

// noteRows gathers what the tasks found.
func (j *levelJob) noteRows(n *notes) {
	var all census
	var total float32
	clear(n.shares)
	for task, seen := range j.seen {
		all.add(seen)
		for k, share := range j.shares[task*j.k:][:j.k] {
			n.shares[k], total = n.shares[k]+share, total+share
		}
	}
	for k := range n.shares {
		n.shares[k], n.signs[k] = n.shares[k]*(float32(j.k)/total), pairSigns[k%pairedSteps]
	}
	clear(n.signs[j.k-j.k%pairedSteps:])
	if !all.isDense() || !(total <= widestSquares) {
		n.forbidPairs()
	}
}

// Undo writes the panels of levelled, as they were, to the start of a span of its size.
func (l *Levelling) Undo(to, levelled hipgo.Span) error {
	memory, err := to.Bytes()
	from, fromErr := levelled.Bytes()
	if err = cmp.Or(err, fromErr); err != nil {
		return err
	}
	copy(memory, from)
	packed, code := unsafe.Pointer(unsafe.SliceData(memory[:l.Bytes()])), levelCodeFor(l.isa, l.width)
	for matrix := 0; matrix < l.matrices && code.exists(); matrix++ {
		n := l.notes(packed, matrix)
		for i := range l.panels {
			var args levelArgs
			copy(args.scales[:], n.factors[i*l.width:])
			l.scalePanel(code, &args, l.panel(packed, matrix, i), &n, i*l.width)
		}
	}
	return nil
}

// A census sums, over some columns, the share of elements that are zero, and that which effectively take part.
type census struct {
	columns, zeros, effective float32
	misfit                    bool // some column is mostly zeros, or was too long to level
}

func (c *census) add(more census) {
	c.columns, c.zeros, c.effective = c.columns+more.columns, c.zeros+more.zeros, c.effective+more.effective
	c.misfit = c.misfit || more.misfit
}

// isDense tells learnt weights from a selection or a bank of filters. A column of those must
// not feel the rounding of elements of A that it leaves out, which may be far larger.
func (c *census) isDense() bool {
	return !c.misfit && c.columns > 0 && c.zeros <= c.columns/8 && c.effective >= c.columns/8
}

func (l *Levelling) levelPanel(code levelCode, panel []float32, n *notes, col int, seen *census) {
	var args levelArgs
	for k := 0; k < l.k; k += l.blockK {
		args.first, args.rows = &panel[k*l.width], min(l.blockK, l.k-k)
		code.measure.Call(unsafe.Pointer(&args))
	}
	for j := range l.width {
		squares, sizes, rows := args.squares[j], args.sizes[j], float32(l.k)
		var length float64
		switch {
		case squares <= 1/widestSquares:
			length = float64(sizes) / math.Sqrt(float64(rows))
		case squares < widestSquares:
			length = math.Sqrt(float64(squares))
			seen.add(census{columns: 1, zeros: args.zeros[j] / rows, effective: sizes * sizes / squares / rows})
		default: // scaling it down would wipe out its ordinary elements
			length, seen.misfit = 1, true
		}
		seen.misfit = seen.misfit || sizes > 0 && args.zeros[j] > rows*3/4
		const farthest = 126 // of the exponents whose inverses are normal too
		_, exponent := math.Frexp(length / math.Sqrt2)
		n.factors[col+j] = float32(math.Ldexp(1, min(max(exponent, -farthest), farthest)))
		if args.scales[j] = 1 / n.factors[col+j]; sizes == 0 {
			n.factors[col+j] = 0 // which leaves nothing of a pair's rounding
		}
	}
	l.scalePanel(code, &args, panel, n, col)
}

// scalePanel applies the scales in args, and takes notes of the result.
func (l *Levelling) scalePanel(code levelCode, args *levelArgs, panel []float32, n *notes, col int) {
	for k := 0; k < l.k; k += l.blockK {
		args.first, args.rows = &panel[k*l.width], min(l.blockK, l.k-k)
		args.shares, args.starts = &n.shares[k], &n.starts[k/l.blockK*len(n.factors)+col]
		code.scale.Call(unsafe.Pointer(args))
	}
}
