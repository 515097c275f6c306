package cpu

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A tapsGroup generates the code of a few neighbouring vectors of the outputs.
type tapsGroup struct {
	*tapsEmitter
	width   int
	last    vec.Part
	results [][][]vec.Vec     // for each pass and phase
	masks   map[int][]vec.Vec // for the taps of the line that have them, if they are loaded ahead of the loops
}

func (g *tapsGroup) part(vector int) vec.Part {
	if vector == g.width-1 {
		return g.last
	}
	return vec.All
}

// inPhase is how many vectors each phase has.
func (g *tapsGroup) inPhase() int { return ceilDiv(g.width, g.key.line.phases()) }

// positions returns so many vectors of an operand that counts. Lane i is element first + i·step after a column.
func (g *tapsGroup) positions(operand int, pointer, column vec.Word, vectors, first, step int) (all []vec.Vec) {
	const t = tensor.Int32
	col, x := g.key.operands[operand].col, g.Spread(pointer)
	number := func(n int) vec.Vec { return g.int32(uint64(uint32(n * col))) }
	if col != 0 && g.key.whole {
		g.AddProduct(t, x, g.Spread(column), number(1))
	}
	for i := range vectors {
		if all = append(all, x); col != 0 {
			all[i] = g.Apply(scalar.OpAdd, t, x, g.Numbers(int32((first+i*g.lanes*step)*col), int32(step*col)))
		}
	}
	return all
}

// read loads a vector, and for each line of a far operand fetches another.
func (g *tapsGroup) read(op *tapsOperand, at vec.Address, part vec.Part) vec.Vec {
	x := g.load(op.dtype, at, part)
	if op.ahead != 0 && at.Offset%cacheLine == 0 {
		at.Offset += int(op.ahead)
		g.Prefetch(at, fetchLevel)
	}
	return x
}

// atOutput returns the vectors of an input that lies as the outputs do: those of one phase of so many.
func (g *tapsGroup) atOutput(operand, phase, phases int) []vec.Vec {
	op, pointer := &g.key.operands[operand], g.pointers[operand]
	if op.counts {
		return g.positions(operand, pointer, g.column, ceilDiv(g.width, phases), phase, phases)
	}
	all := make([]vec.Vec, g.width)
	for i := range all {
		switch {
		case !op.perRow:
			all[i] = g.read(op, g.element(pointer, g.column, op.dtype, i), g.part(i))
		case i == 0:
			all[i] = g.splat(op.dtype, vec.At(pointer, 0))
		default:
			all[i] = all[0]
		}
	}
	for i := 0; i < g.inPhase() && phases > 1 && !op.perRow; i++ {
		all[i] = g.Unzip(g.lane, all[2*i], all[min(2*i+1, g.width-1)], phase)
	}
	return all
}

// A tapsLoad names a vector of an operand, by its first element.
type tapsLoad struct{ operand, element int }

// atTap returns the vectors of an input at one tap of the line. Taps that are neighbours share what they have loaded.
func (g *tapsGroup) atTap(operand int, pointer vec.Word, tap int, loaded map[tapsLoad]vec.Vec) []vec.Vec {
	op, step := &g.key.operands[operand], g.key.line.step()
	_, shift := g.key.line.place(tap)
	if op.counts {
		return g.positions(operand, pointer, g.image, g.inPhase(), shift, step)
	}
	load := func(element int, part vec.Part) vec.Vec {
		which := tapsLoad{operand, element + tap*op.perTap}
		if loaded[which] == 0 && op.perRow {
			loaded[which] = g.splat(op.dtype, vec.At(pointer, which.element*op.dtype.Size()))
		} else if loaded[which] == 0 {
			at := g.element(pointer, g.image, op.dtype, 0)
			at.Offset = which.element * op.dtype.Size()
			loaded[which] = g.read(op, at, part)
		}
		return loaded[which]
	}
	all := make([]vec.Vec, g.inPhase())
	for i := range all {
		switch first := i*g.lanes*step + shift; {
		case op.perRow:
			all[i] = load(0, vec.All)
		case !g.key.overhangs:
			all[i] = load(first, g.part(i))
		case step == 1:
			all[i] = load(first, vec.All)
		default:
			all[i] = g.Unzip(g.lane, load(first&^1, vec.All), load(first&^1+g.lanes, vec.All), first&1)
		}
	}
	return all
}

// batchOver returns a batch whose inputs and results come from leaf, which it asks once for each.
func (g *tapsGroup) batchOver(width int, leaf func(n scalar.Node) []vec.Vec) *batch {
	var vectors []vec.Vec
	b := g.newBatch(width, func(x scalar.Expr, i int) vec.Vec {
		n := scalar.Root(x)
		if n.Op != scalar.OpArg && n.Op != scalar.OpResult {
			return 0
		}
		if i == 0 {
			vectors = leaf(n)
		}
		return vectors[i]
	})
	for x, constant := range g.held {
		b.values[x] = slices.Repeat([]vec.Vec{constant}, width)
	}
	return b
}

// round makes the passes that can join the given one.
func (g *tapsGroup) round(first int) {
	passes, line := g.passes[first:][:nest.Round(g.passes, first)], &g.key.line
	var fixed [2][maxOperands][]vec.Vec // the inputs that are the same at every tap
	for range line.phases() {
		for i, p := range passes {
			sums := make([]vec.Vec, g.inPhase())
			for j := range sums {
				sums[j] = g.Copy(g.held[p.Identity])
			}
			g.results[first+i] = append(g.results[first+i], sums)
		}
	}
	var moved []int
	for input, isRead := range (formula{passes: passes}).reads() {
		switch operand := g.key.outputs + input; {
		case !isRead:
		case g.key.operands[operand].atTap:
			moved = append(moved, operand)
		default:
			for phase := range line.phases() {
				fixed[phase][operand] = g.atOutput(operand, phase, line.phases())
			}
		}
	}
	g.overTaps(0, moved, g.pointers, func(pointers *[maxOperands]vec.Word) {
		loaded := map[tapsLoad]vec.Vec{}
		for tap := range line.Taps {
			phase, _ := line.place(tap)
			b := g.batchOver(g.inPhase(), func(n scalar.Node) []vec.Vec {
				if n.Op == scalar.OpResult {
					return g.results[n.Index][phase]
				}
				operand := g.key.outputs + n.Index
				if g.key.operands[operand].atTap {
					return g.atTap(operand, pointers[operand], tap, loaded)
				}
				return fixed[phase][operand]
			})
			masks := g.masksAt(tap)
			for i, p := range passes {
				var keep func(int, vec.Vec) vec.Vec
				if masks != nil {
					keep = func(j int, x vec.Vec) vec.Vec {
						return g.Apply(scalar.OpSelect, p.Value.Type(), masks[j], x, g.held[p.Identity])
					}
				}
				b.accumulate(p, g.results[first+i][phase], keep)
			}
		}
	})
}

// overTaps nests the loops over taps, from the given one on, around body. They move some of the pointers.
func (g *tapsGroup) overTaps(loop int, moved []int, pointers [maxOperands]vec.Word, body func(*[maxOperands]vec.Word)) {
	if loop == g.key.loops {
		body(&pointers)
		return
	}
	for _, i := range moved {
		pointers[i] = g.CopyWord(pointers[i])
	}
	count := g.field(unsafe.Offsetof(tapsArgs{}.counts) + uintptr(8*loop))
	if loop+1 == g.key.rowLoop {
		count = vec.At(g.entry, 0)
		for j, i := range g.used(isAtTap) {
			if pointers[i] != g.pointers[i] {
				g.AddWord(pointers[i], g.LoadWord(vec.At(g.entry, 8+8*j)))
			}
		}
	}
	g.Loop(g.LoadWord(count), 1, func() {
		g.overTaps(loop+1, moved, pointers, body)
		for _, i := range moved {
			g.AddWord(pointers[i], g.viewWord(i, unsafe.Offsetof(tapsView{}.steps)+uintptr(8*loop)))
		}
	})
}

// holdMasks loads a few masks once for all the loops over taps.
func (g *tapsGroup) holdMasks() {
	g.masks = map[int][]vec.Vec{}
	for tap := 0; tap < g.key.line.Taps && bits.OnesCount32(g.key.line.masked)*g.inPhase() <= g.key.isa.Registers/4; tap++ {
		g.masks[tap] = g.masksAt(tap)
	}
}

// masksAt returns the lanes of each vector in which a tap of the line lies inside the image, or nil if it always does.
func (g *tapsGroup) masksAt(tap int) (masks []vec.Vec) {
	if g.masks[tap] != nil || g.key.line.masked>>tap&1 == 0 {
		return g.masks[tap]
	}
	_, shift := g.key.line.place(tap)
	turn, column := 0, g.image
	if g.key.line.step() > 1 {
		turn, shift, column = shift&1, shift>>1, g.column
	}
	first := g.word(unsafe.Offsetof(tapsArgs{}.masks) + uintptr(8*turn))
	for i := range g.inPhase() {
		at := g.element(first, column, g.lane, i)
		at.Offset += shift * g.lane.Size()
		masks = append(masks, g.Load(g.lane, at, vec.All))
	}
	return masks
}

// outputs stores every value. All are computed before any is stored, since an output may be an input.
func (g *tapsGroup) outputs() {
	b := g.batchOver(g.width, func(n scalar.Node) (all []vec.Vec) {
		if n.Op == scalar.OpArg {
			return g.atOutput(g.key.outputs+n.Index, 0, 1)
		}
		phases := g.results[n.Index]
		if len(phases) == 1 {
			return phases[0]
		}
		for i := range phases[0] {
			low, high := g.Zip(g.lane, phases[0][i], phases[1][i])
			all = append(all, low, high)
		}
		return all
	})
	for _, value := range g.values {
		b.eval(value)
	}
	for out, value := range g.values {
		op := g.key.operands[out].operand
		for i, x := range b.eval(value) {
			g.put(op, g.element(g.pointers[out], g.column, op.dtype, i), x, g.part(i))
		}
	}
}
