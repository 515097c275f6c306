package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// levelsProduct multiplies a few rows by a quantised B, whose levels become floats in
// registers alone. More rows repay expanding a slab of B for the blocked product.
const levelsProduct = "levels"

func suitsLevels(m machine, f *nest.Contraction) (applies, preferred bool) {
	const mostRows, fewRows = 64, 32
	applies = m.isa != nil && f.Quantized != nil && f.Patches == nil && !f.Bounded && f.K.Size > 0 && f.M.Size <= mostRows
	return applies, applies && f.M.Size <= fewRows
}

// A levels task takes some panels of B. For each block it sums x·level, and then
// adds scale·(that − zero·Σx) to the total.
type levels struct {
	form *nest.Contraction
	*nest.Quantized
	groups   []rowGroup
	widen    *block // unless nil, makes a row of A dense float32
	epilogue *block
	output   []port // C, then the epilogue's inputs

	parts, tasks int // that share one product's panels, and in all
	together     int // panels whose sums meet the epilogue at once
	row, sums    int // in scratch space
	scratch      region
}

// A rowGroup is rows of A that share the work of reading levels. In scratch space each block
// is each row's Σx, and then for each word each row's elements, divided by their levels' places.
type rowGroup struct {
	interval
	code *jit.Code
	at   int
}

// newLevels returns nil if generated code cannot run.
func newLevels(m machine, f *nest.Contraction) step {
	const mostRows, sumsElements = 4, 2048
	q, rows := f.Quantized, f.M.Size
	p := &levels{form: f, Quantized: q, groups: make([]rowGroup, ceilDiv(rows, mostRows))}
	cycles := float64(q.Panels*q.Width) * float64(f.K.Size*(rows+1)) * 4 / float64(m.isa.Bytes)
	batch := nest.Count(f.Batch)
	p.tasks = m.tasksFor(float64(batch)*cycles, batch*q.Panels)
	p.parts, p.together = ceilDiv(p.tasks, batch), max(sumsElements/(rows*q.Width), 1)

	p.output = epiloguePorts(f)
	sums := port{dtype: tensor.Float32, row: p.together * q.Width, col: 1}
	value := resultsAsInputs(f.Value, len(p.output)-1)
	p.epilogue = newBlock(m, append(slices.Clone(p.output), sums), formula{values: []scalar.Expr{value}}, sums.row)
	scratch := p.epilogue.scratch.bytes
	if a := (port{dtype: f.Operands[nest.A].DType, col: f.K.Strides[nest.A]}); a.dtype != tensor.Float32 || a.col != 1 {
		p.widen = newCopy(m, port{dtype: tensor.Float32, col: 1}, a, f.K.Size)
		scratch = max(scratch, p.widen.scratch.bytes)
	}
	p.scratch.take(scratch)
	p.row, p.sums = p.scratch.take(4*f.K.Size), p.scratch.take(4*rows*sums.row)
	for i := range p.groups {
		g := &p.groups[i]
		g.first, g.end = share(rows, len(p.groups), i)
		g.at = p.scratch.take(4 * g.len() * q.Blocks * (1 + q.Block()))
		if g.code = levelsCode(m.isa, q, g.len()); g.code == nil {
			return nil
		}
	}
	return p
}

func (p *levels) size() (tasks, scratch int) { return p.tasks, p.scratch.bytes }

func (p *levels) do(c *call, task int, scratch unsafe.Pointer) {
	f := p.form
	var at [maxOperands]cursor
	for piece, end := share(nest.Count(f.Batch)*p.parts, p.tasks, task); piece < end; piece++ {
		locateBatch(f, c, piece/p.parts, &at)
		p.arrange(at[nest.A], scratch)
		var panels interval
		for panels.first, panels.end = share(p.Panels, p.parts, piece%p.parts); panels.len() > 0; panels = panels.tail(p.together) {
			p.multiply(&at, panels.head(p.together), scratch)
		}
	}
}

func (p *levels) arrange(a cursor, scratch unsafe.Pointer) {
	k := p.form.K.Size
	for _, g := range p.groups {
		out := unsafe.Slice((*float32)(unsafe.Add(scratch, g.at)), g.len()*p.Blocks*(1+p.Block()))
		for row := range g.len() {
			from := a.plus(0, p.form.Operands[nest.A].DType.Size())
			if p.widen != nil {
				from = unsafe.Add(scratch, p.row)
				p.widen.run([]cursor{{origin: from}, a}, 1, k, scratch)
			}
			p.arrangeRow(out, unsafe.Slice((*float32)(from), k), row, g.len())
			a.offset += p.form.M.Strides[nest.A]
		}
	}
}

// arrangeRow writes x as one of a group's rows.
func (p *levels) arrangeRow(out, x []float32, row, rows int) {
	type word = [nest.WordLevels]float32
	for ; len(out) > 0; out = out[rows*(1+p.Block()):] {
		var sum float32
		for i := range p.Words {
			var last word
			w := &last
			if len(x) >= len(w) {
				w, x = (*word)(x), x[len(w):]
			} else {
				x = x[copy(w[:], x):]
			}
			sum += w[0] + w[1] + (w[2] + w[3]) + (w[4] + w[5] + (w[6] + w[7]))
			to := (*word)(out[rows+(i*rows+row)*len(w):])
			to[0], to[1], to[2], to[3] = w[0], w[1]*0x1p-4, w[2]*0x1p-8, w[3]*0x1p-12
			to[4], to[5], to[6], to[7] = w[4], w[5]*0x1p-4, w[6]*0x1p-8, w[7]*0x1p-12
		}
		out[row] = sum
	}
}

func (p *levels) multiply(at *[maxOperands]cursor, panels interval, scratch unsafe.Pointer) {
	f, sums, sumsRow := p.form, unsafe.Add(scratch, p.sums), 4*p.together*p.Width
	args := levelsArgs{blocks: p.Blocks, words: p.Words}
	for i := range panels.len() {
		args.header = unsafe.Add(at[nest.B].origin, (panels.first+i)*p.PanelBytes())
		for _, g := range p.groups {
			args.from, args.to = unsafe.Add(scratch, g.at), view{unsafe.Add(sums, g.first*sumsRow+4*i*p.Width), sumsRow}
			g.code.Call(unsafe.Pointer(&args))
		}
	}
	first := panels.first * p.Width
	var operands [maxOperands]cursor
	for i := range p.output {
		operands[i] = epilogueAt(f, p.output, at, i, 0, first)
	}
	operands[len(p.output)] = cursor{origin: sums}
	p.epilogue.run(operands[:], f.M.Size, min(panels.end*p.Width, f.N.Size)-first, scratch)
}

// expandedSlab is slabOfB for a quantised B.
func (r *rectangle) expandedSlab() (b view, panel int) {
	q := r.form.Quantized
	words := interval{r.k.first / nest.WordLevels, ceilDiv(r.k.end, nest.WordLevels)}
	b = view{unsafe.Add(r.memory, r.bBuffer), 4 * q.Width}
	panel = words.len() * nest.WordLevels * b.row
	var args levelsArgs
	for i := range r.panels.len() {
		for word := words.first; word < words.end; word += args.words {
			block, inside := word/q.Words, word%q.Words
			args.header = unsafe.Add(r.at[nest.B].origin, (r.panels.first+i)*q.PanelBytes()+block*q.BlockBytes())
			args.from, args.words = unsafe.Add(args.header, q.WordsAt()+inside*q.RowBytes()), min(q.Words-inside, words.end-word)
			args.to.first = unsafe.Add(b.first, i*panel+(word-words.first)*nest.WordLevels*b.row)
			if r.expand != nil {
				r.expand.Call(unsafe.Pointer(&args))
			} else {
				expandPortably(q, &args)
			}
		}
	}
	return b, panel
}

// expandPortably is the twin of the code that expandCode gives.
func expandPortably(q *nest.Quantized, args *levelsArgs) {
	words, out := unsafe.Slice((*uint32)(args.from), args.words*q.Width), rowOf[float32](args.to, 0, args.words*nest.WordLevels*q.Width)
	for col := range q.Width {
		scale, zero := floatAt(q.Scale, args.header, col), float32(q.Bias)+floatAt(q.Zero, unsafe.Add(args.header, q.ZerosAt()), col)
		for i := range args.words {
			word := words[i*q.Width+col]
			for j := range nest.WordLevels {
				out[(i*nest.WordLevels+j)*q.Width+col] = (float32(int32(word>>(nest.LevelBits*j)&levelMask)) - zero) * scale
			}
		}
	}
}

// floatAt returns element i of a row of scales or zero points, or 0 if t is no type.
func floatAt(t tensor.DType, row unsafe.Pointer, i int) float32 {
	switch at := unsafe.Add(row, i*t.Size()); t {
	case tensor.Float32:
		return *(*float32)(at)
	case tensor.Float16:
		return (*tensor.F16)(at).Float32()
	case tensor.BFloat16:
		return (*tensor.BF16)(at).Float32()
	case tensor.Int8, tensor.Uint8:
		return float32(*(*int8)(at))
	}
	return 0
}
