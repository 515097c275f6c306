package cpu

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A level is masked out where it lies in its half of a word, which spares a shift and
// multiplies it by 16 to the power of its place.
const (
	levelMask   = 1<<nest.LevelBits - 1
	levelPlaces = nest.WordLevels / 2
)

// levelsAhead is how far past the words that it reads a kernel prefetches, in bytes.
const levelsAhead = 2048

// levelsArgs are for both kernels on a quantised B.
type levelsArgs struct {
	header unsafe.Pointer // of a block
	from   unsafe.Pointer // the group of rows to multiply by, or the words to expand
	to     view
	blocks int
	words  int // rows of them in each block
}

type levelsKey struct {
	isa *vec.ISA
	nest.Quantized
	rows int // 0 to expand
}

var levelsCodes cache[levelsKey, *jit.Code]

// levelsCode multiplies a rowGroup by one panel.
func levelsCode(isa *vec.ISA, q *nest.Quantized, rows int) *jit.Code {
	key := levelsKey{isa, nest.Quantized{Scale: q.Scale, Zero: q.Zero, Bias: q.Bias, Width: q.Width}, rows}
	return levelsCodes.get(&key, func() *jit.Code {
		return generate(isa, fmt.Sprintf("levels rows=%d", rows), func(b vec.Builder) bool {
			e := levelsEmitter{emitter: emitter{b, tensor.Float32, isa.Bytes / 4}, levelsKey: key}
			if rows == 0 {
				e.expand()
			} else {
				e.multiply()
			}
			return true
		})
	})
}

// expandCode turns words of one block into dense rows of float32.
func expandCode(isa *vec.ISA, q *nest.Quantized) *jit.Code { return levelsCode(isa, q, 0) }

type levelsEmitter struct {
	emitter
	levelsKey
	masks [levelPlaces]vec.Vec
}

func (e *levelsEmitter) float(x float32) vec.Vec { return e.int32(uint64(math.Float32bits(x))) }

// columns returns f of each vector across the panel.
func (e *levelsEmitter) columns(f func(v int) vec.Vec) []vec.Vec {
	xs := make([]vec.Vec, e.Width/e.lanes)
	for v := range xs {
		xs[v] = f(v)
	}
	return xs
}

func (e *levelsEmitter) zeroed(rows int) (sums [][]vec.Vec) {
	for range rows {
		sums = append(sums, e.columns(func(int) vec.Vec { return e.Copy(e.float(0)) }))
	}
	return sums
}

func (e *levelsEmitter) scale(header vec.Word, v int) vec.Vec {
	return e.load(e.Scale, vec.At(header, v*e.lanes*e.Scale.Size()), vec.All)
}

// zero returns the zero points of the levels as they are stored.
func (e *levelsEmitter) zero(header vec.Word, v int) vec.Vec {
	if e.Zero == 0 {
		return e.float(float32(e.Bias))
	}
	x := e.load(e.Zero, vec.At(header, e.ZerosAt()+v*e.lanes*e.Zero.Size()), vec.All)
	if e.Zero.IsInteger() {
		x = e.Apply(scalar.OpToFloat, tensor.Int32, x)
	}
	if e.Bias != 0 {
		x = e.Apply(scalar.OpAdd, tensor.Float32, x, e.float(float32(e.Bias)))
	}
	return x
}

func (e *levelsEmitter) loadMasks() {
	const plenty = 32
	for place := range e.masks {
		if e.masks[place] = e.int32(levelMask << (nest.LevelBits * place)); e.isa.Registers >= plenty {
			e.masks[place] = e.Copy(e.masks[place])
		}
	}
}

func (e *levelsEmitter) prefetch(from vec.Word, bytes int) {
	for line := 0; line < bytes; line += cacheLine {
		e.Prefetch(vec.At(from, levelsAhead+line), 1)
	}
}

// eachLevel reads a row of words and moves on. It calls use with each step of k in it.
func (e *levelsEmitter) eachLevel(from vec.Word, use func(k int, levels []vec.Vec)) {
	e.prefetch(from, e.RowBytes())
	words := e.columns(func(v int) vec.Vec { return e.Load(tensor.Int32, vec.At(from, 4*v*e.lanes), vec.All) })
	e.AddConst(from, e.RowBytes())
	for k := range nest.WordLevels {
		use(k, e.columns(func(v int) vec.Vec {
			if k == levelPlaces {
				words[v] = e.Apply(scalar.OpShiftRight, tensor.Int32, words[v], e.int32(levelPlaces*nest.LevelBits))
			}
			return e.Apply(scalar.OpToFloat, tensor.Int32, e.Apply(scalar.OpAnd, tensor.Int32, words[v], e.masks[k%levelPlaces]))
		}))
	}
}

func (e *levelsEmitter) expand() {
	var args levelsArgs
	header, from, to := e.word(unsafe.Offsetof(args.header)), e.word(unsafe.Offsetof(args.from)), e.word(unsafe.Offsetof(args.to))
	e.prefetch(header, e.WordsAt())
	e.loadMasks()
	scales := e.columns(func(v int) vec.Vec { return e.scale(header, v) })
	zeros := e.columns(func(v int) vec.Vec { return e.Apply(scalar.OpNeg, tensor.Float32, e.zero(header, v)) })
	e.Loop(e.word(unsafe.Offsetof(args.words)), 1, func() {
		e.eachLevel(from, func(k int, levels []vec.Vec) {
			for v, x := range levels {
				x = e.Apply(scalar.OpMulAdd, tensor.Float32, x, e.float(1/float32(int(1)<<(k%levelPlaces*nest.LevelBits))), zeros[v])
				e.Store(tensor.Float32, vec.At(to, 4*(k*e.Width+v*e.lanes)), e.Apply(scalar.OpMul, tensor.Float32, x, scales[v]), vec.All)
			}
		})
		e.AddConst(to, 4*nest.WordLevels*e.Width)
	})
}

func (e *levelsEmitter) multiply() {
	var args levelsArgs
	b, x := e.word(unsafe.Offsetof(args.header)), e.word(unsafe.Offsetof(args.from))
	e.loadMasks()
	totals := e.zeroed(e.rows)
	e.Loop(e.word(unsafe.Offsetof(args.blocks)), 1, func() {
		header, rowSums := e.CopyWord(b), e.CopyWord(x)
		e.prefetch(header, e.WordsAt())
		e.AddConst(b, e.WordsAt())
		e.AddConst(x, 4*e.rows)
		e.addBlock(totals, e.sumBlock(x, b), header, rowSums)
	})
	to, row := e.viewFields(unsafe.Offsetof(args.to), 0)
	out := e.LoadWord(to)
	for _, sums := range totals {
		for v, sum := range sums {
			e.Store(tensor.Float32, vec.At(out, 4*v*e.lanes), sum, vec.All)
		}
		e.AddWord(out, e.LoadWord(row))
	}
}

// sumBlock returns each row's Σ x·level, and moves both pointers past the block.
func (e *levelsEmitter) sumBlock(x, b vec.Word) [][]vec.Vec {
	const inFlight = 6 // sums that it takes to hide their latency
	chains := ceilDiv(inFlight, e.rows*e.Width/e.lanes)
	sums := e.zeroed(chains * e.rows)
	e.Loop(e.word(unsafe.Offsetof(levelsArgs{}.words)), 1, func() {
		e.eachLevel(b, func(k int, levels []vec.Vec) {
			for row := range e.rows {
				element := e.Splat(tensor.Float32, vec.At(x, 4*(row*nest.WordLevels+k)))
				for v, level := range levels {
					e.AddProduct(tensor.Float32, sums[k%chains*e.rows+row][v], element, level)
				}
			}
		})
		e.AddConst(x, 4*e.rows*nest.WordLevels)
	})
	for i, chain := range sums[e.rows:] {
		for v, sum := range chain {
			sums[i%e.rows][v] = e.Apply(scalar.OpAdd, tensor.Float32, sums[i%e.rows][v], sum)
		}
	}
	return sums[:e.rows]
}

func (e *levelsEmitter) addBlock(totals, sums [][]vec.Vec, header, rowSums vec.Word) {
	for v := range totals[0] {
		scale, zero := e.scale(header, v), e.zero(header, v)
		for row := range totals {
			e.SubtractProduct(tensor.Float32, sums[row][v], e.Splat(tensor.Float32, vec.At(rowSums, 4*row)), zero)
			e.AddProduct(tensor.Float32, totals[row][v], sums[row][v], scale)
		}
	}
}
