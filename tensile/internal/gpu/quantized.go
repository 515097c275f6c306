package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// levelsKernel multiplies a few rows by a quantised B at the speed of memory. For more rows,
// B is expanded into workspace, and any solution of the plain product serves.
const levelsKernel = "levels"

// threadColumns is how many columns have their words in one access.
const threadColumns = chunkBytes / 4

// quantizedConstants describe a nest.Quantized to quantized.hip.
type quantizedConstants struct {
	Threads   int `hip:"THREADS"`
	Width     int `hip:"WIDTH"`
	ScaleKind int `hip:"SCALE_KIND"`
	ZeroKind  int `hip:"ZERO_KIND"`
	Bias      int `hip:"BIAS"`
}

type levelsConstants struct {
	quantizedConstants
	BatchRank int  `hip:"BATCH_RANK"`
	Rows      int  `hip:"ROWS"`
	Columns   int  `hip:"COLUMNS"`
	Words     int  `hip:"WORDS"`
	Ragged    bool `hip:"RAGGED"`
}

func constantsOf(q *nest.Quantized) quantizedConstants {
	kinds := []tensor.DType{0, tensor.Float32, tensor.Float16, tensor.BFloat16, tensor.Int8, tensor.Uint8}
	return quantizedConstants{blockThreads, q.Width, slices.Index(kinds, q.Scale), slices.Index(kinds, q.Zero), q.Bias}
}

func quantizedSolutions(t hipgo.Target, f *nest.Contraction) []solution.Params {
	const mostRows, fewRows, rowsAtOnce, narrowest = 256, 16, 4, 16
	var direct []solution.Params
	rows := min(ceilPowerOfTwo(f.M.Size), rowsAtOnce)
	// Wider blocks read longer runs, and the first choice is the widest that fills the card twice.
	for columns := narrowest; columns <= min(f.Quantized.Width, 64) && f.Patches == nil && !f.Bounded && f.M.Size <= mostRows; columns *= 2 {
		at := len(direct)
		if nest.Count(f.Batch)*ceilDiv(f.M.Size, rows)*ceilDiv(f.N.Size, columns) >= 2*t.Units {
			at = 0
		}
		direct = slices.Insert(direct, at, solution.Params{Kernel: levelsKernel, M: rows, N: columns, Threads: blockThreads})
	}
	if f.M.Size <= fewRows {
		return append(direct, contractionSolutions(t, expanded(f))...)
	}
	return append(contractionSolutions(t, expanded(f)), direct...)
}

func planQuantized(t hipgo.Target, f *nest.Contraction, s solution.Params) plan {
	if s.Kernel == levelsKernel {
		return planLevels(f, s)
	}
	plain := expanded(f)
	if f.K.Size == 0 {
		return planFor(t, plain, s)
	}
	steps, from := &sequence{}, nest.Numbers(0, len(f.Operands))
	steps.Temporaries, from[nest.B] = []int{plain.Operands[nest.B].Extent}, len(from)
	steps.add(planExpand(f, plain), len(from), nest.B)
	steps.add(planFor(t, plain, s), from...)
	return steps
}

func planLevels(f *nest.Contraction, s solution.Params) plan {
	const mostWords = 4
	q, l, g := f.Quantized, newLaunch(levelsKernel, &f.Signature, threadColumns), newGeometry(&f.Signature)
	words := min(q.Words&-q.Words, mostWords)
	l.spec.helpers, l.spec.outputs[0], l.spec.passes[0] = "quantized", f.Value, resultOf(problem.Sum, f.Operands[nest.A])
	l.spec.constants = levelsConstants{constantsOf(q), len(f.Batch), s.M, s.N, words, f.K.Size%(words*nest.WordLevels) != 0}
	l.walkAll(&f.N, f.Batch, []nest.Axis{f.M})
	l.walk(nest.A, threadColumns, accessOf(nest.A, threadColumns, &f.K, f.Batch, []nest.Axis{f.M}))
	l.walk(nest.B, threadColumns, strided) // the kernel finds its way by itself, in memory that Pack aligned

	down, across := ceilDiv(f.M.Size, s.M), ceilDiv(f.N.Size, s.N)
	blocks := g.loops(f.Batch, 1) * down * across
	g.axis(f.M)
	g.axis(f.N)
	g.axis(f.K)
	g.divisor(down)
	g.divisor(across)
	addQuantized(g, q)
	l.over(g, blocks, s.Threads)
	return l
}

// addQuantized adds the Panels of quantized.hip.
func addQuantized(g *geometry, q *nest.Quantized) {
	g.divisor(q.Words)
	g.add(q.BlockBytes(), q.PanelBytes())
	g.needs(q.Panels * q.PanelBytes())
}

// expanded returns f with a plain B of A's type, whose rows are whole panels long.
func expanded(f *nest.Contraction) *nest.Contraction {
	plain, t, row := *f, f.Operands[nest.A].DType, f.Quantized.Panels*f.Quantized.Width
	plain.Quantized, plain.Panel, plain.Depth, plain.Operands = nil, 0, 0, slices.Clone(f.Operands)
	plain.Operands[nest.B] = nest.Operand{Name: "expanded B", DType: t, Extent: f.K.Size * row * t.Size()}
	plain.K.Strides[nest.B], plain.N.Strides[nest.B] = row, 1
	return &plain
}

func planExpand(f, plain *nest.Contraction) *launch {
	q, sig := f.Quantized, &nest.Signature{Operands: []nest.Operand{plain.Operands[nest.B], f.Operands[nest.B]}, Outputs: 1, FirstInput: 2}
	l, g := newLaunch("expand", sig, threadColumns), newGeometry(sig)
	l.spec.helpers, l.spec.constants = "quantized", constantsOf(q)
	l.walk(0, threadColumns, wide)
	across := q.Panels * q.Width / threadColumns
	g.divisor(across)
	g.add(f.K.Size)
	addQuantized(g, q)
	l.over(g, ceilDiv(across*ceilDiv(f.K.Size, nest.WordLevels), blockThreads), blockThreads)
	return l
}
