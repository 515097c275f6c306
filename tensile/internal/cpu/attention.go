package cpu

import (
	"math"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/tensor"
)

// An attention keeps a running softmax. Each task takes some queries of one head:
//
//	for each block of keys:     pack its K and V, which then stay in L2
//	  for each few queries:     their scores stay in L1
//	    scores = score(Q·Kᵀ)
//	    peak   = the largest score so far
//	    scores = exp(scores − peak)
//	    scale the earlier totals and sums down to the new peak
//	    total += Σ scores, and sums += scores·V
//	O = sums / total
//
// The products are tiles, and the rest is rows loops.
type attention struct {
	form *nest.Attention
	sum  tensor.DType

	blockRows, blockKeys int
	parts, partRows      int // into which each head's queries are cut
	tasks                int

	scoring, summing *smallProduct
	keys, values     panels
	dots             *keyDots // unless nil, it stands in for scoring and keys
	packQ            *block   // nil if Q is read where it is
	rescore          *block   // applies the score, unless the tiles do
	peak, weigh      *block
	rescale, finish  *block

	// In scratch space. Sums, peaks and totals have a row for each query of a part.
	queries, scores, newPeaks, newTotals, sums, peaks, totals int
	scoresRow, sumsRow                                        int // elements
	scratch                                                   region
}

// attentionSolutions lists how many queries, M, meet how many keys, N, at a time.
func attentionSolutions(m machine, f *nest.Attention) []solution.Params {
	keys := min(max(m.l2/2/((f.Depth.Size+f.Values.Size)*f.Compute().Size()), 64), 512)
	return []solution.Params{
		{Kernel: "attention", M: 4 * maxTileRows, N: keys},
		{Kernel: "attention", M: 8 * maxTileRows, N: keys / 2},
	}
}

func newAttention(m machine, f *nest.Attention, s solution.Params) step {
	a := &attention{form: f, sum: f.Compute(), blockRows: s.M}
	shape, size := m.tileShape(a.sum), a.sum.Size()
	a.blockKeys = evenStep(f.Keys.Size, s.N, shape.cols())
	a.scoresRow, a.sumsRow = a.blockKeys+cacheLine/size, roundUp(f.Values.Size, cacheLine/size)
	a.split(m, shape)

	reused := a.partRows > fewTiles*shape.rows
	a.planScores(m, reused)
	rows, cols := along(&f.Keys, nest.AttentionV, a.blockKeys), along(&f.Values, nest.AttentionV, f.Values.Size)
	a.values = newPanels(m, f.Operands[nest.AttentionV].DType, rows, cols, reused)
	a.summing = newSmallProduct(m, a.values.dtype, f.Queries.Size, f.Values.Size, a.dense(a.sumsRow))
	a.planSoftmax(m)
	a.reserveScratch()
	return a
}

// dense is the port of rows in scratch space, and perRow that of one number for each row.
func (a *attention) dense(row int) port { return port{dtype: a.sum, row: row, col: 1} }
func (a *attention) perRow() port       { return port{dtype: a.sum, row: 1} }

// split cuts the queries so that their sums fit in L2, and then so that the threads
// finish soonest: each part packs the keys for itself.
func (a *attention) split(m machine, shape tileShape) {
	const softmaxSteps = 40 // what a score's exponential costs, in steps of a product
	const packingRows = 12  // what packing costs, in queries
	f, heads := a.form, nest.Count(a.form.Batch)
	steps := float64(f.Depth.Size + f.Values.Size + softmaxSteps)
	cycles := float64(heads) * float64(f.Queries.Size+shape.rows) * float64(f.Keys.Size+1) * steps / float64(shape.lanes)
	threads, soonest := min(m.threads, m.shares(cycles)), math.MaxInt
	fewest := ceilDiv(f.Queries.Size, max(m.l2/4/(a.sumsRow*a.sum.Size()), a.blockRows))
	for cuts := fewest; cuts <= fewest+4*threads; cuts++ {
		rows := min(roundUp(ceilDiv(f.Queries.Size, cuts), shape.rows), f.Queries.Size)
		parts := ceilDiv(f.Queries.Size, rows)
		rounds := ceilDiv(heads*parts, threads)
		if f.Causal && parts > 1 { // a head's last part takes twice the mean
			rounds++
		}
		if time := rounds * (rows + packingRows); time < soonest {
			a.parts, a.partRows, soonest = parts, rows, time
		}
	}
	a.tasks = m.tasksFor(cycles, heads*a.parts)
}

func (a *attention) planScores(m machine, reused bool) {
	const fewQueries, deepest = 4, 1024
	f, k := a.form, a.form.Operands[nest.AttentionK].DType
	q := port{dtype: f.Operands[nest.AttentionQ].DType, row: f.Queries.Strides[nest.AttentionQ], col: f.Depth.Strides[nest.AttentionQ]}
	if q.dtype != a.sum || q.col != 1 {
		a.packQ = newCopy(m, a.dense(f.Depth.Size), q, f.Depth.Size)
	}
	scores, inputs := a.dense(a.scoresRow), portsOf(f.Operands, &f.Queries, &f.Keys)[f.FirstInput:]
	if f.Queries.Size <= fewQueries && f.Depth.Size > 0 && f.Depth.Size <= deepest && f.Depth.Strides[nest.AttentionK] == 1 {
		a.dots = newKeyDots(m, k, f.Depth.Size)
	}
	if a.dots == nil {
		a.keys = newPanels(m, k, along(&f.Depth, nest.AttentionK, f.Depth.Size), along(&f.Keys, nest.AttentionK, a.blockKeys), reused)
		if a.scoring = newFusedProduct(m, a.keys.dtype, f.Queries.Size, f.Keys.Size, scores, f.Score, inputs); a.scoring != nil {
			return
		}
		a.scoring = newSmallProduct(m, a.keys.dtype, f.Queries.Size, f.Keys.Size, scores)
	}
	ports := append(append([]port{scores}, inputs...), scores)
	a.rescore = newBlock(m, ports, formula{values: []scalar.Expr{resultsAsInputs(f.Score, len(inputs))}}, a.blockKeys)
}

func (a *attention) planSoftmax(m machine) {
	f, t := a.form, a.sum
	arg := func(i int) expr.Expr { return expr.Arg(i, t) }
	decay := func(x, peak expr.Expr) expr.Expr { return scalar.Apply(scalar.OpDecay, expr.Sub(x, peak)) }
	zero, result := expr.Float(t, 0), expr.Result(0, t)
	scores, sums, perRow := a.dense(a.scoresRow), a.dense(a.sumsRow), a.perRow()

	// The peak may pass over a NaN, which reaches the total anyway. It is never −Inf,
	// so that masked scores, less the peak, are not NaN.
	a.peak = newBlock(m, []port{perRow, scores, perRow}, formula{
		passes: []nest.Pass{{Op: scalar.OpAtLeast, Value: arg(0), Identity: expr.Float(t, lowest(t))}},
		values: []scalar.Expr{scalar.Apply(scalar.OpAtLeast, result, arg(1))},
	}, a.blockKeys)

	weight := decay(arg(0), arg(1))
	a.weigh = newBlock(m, []port{scores, perRow, scores, perRow}, formula{
		passes: []nest.Pass{{Op: scalar.OpAdd, Value: weight, Identity: zero}},
		values: []scalar.Expr{weight, result},
	}, a.blockKeys)

	oldSum, oldTotal, oldPeak, newTotal, newPeak := arg(0), arg(1), arg(2), arg(3), arg(4)
	factor := decay(oldPeak, newPeak)
	a.rescale = newBlock(m, []port{sums, perRow, perRow, sums, perRow, perRow, perRow, perRow}, formula{
		values: []scalar.Expr{expr.Mul(oldSum, factor), expr.Add(expr.Mul(oldTotal, factor), newTotal), newPeak},
	}, f.Values.Size)

	out := port{dtype: f.Operands[nest.AttentionO].DType, row: f.Queries.Strides[nest.AttentionO], col: f.Values.Strides[nest.AttentionO]}
	if f.Values.Size == 1 {
		out.col = 1
	}
	reciprocal := expr.Select(expr.Equal(arg(1), zero), zero, expr.Div(expr.Float(t, 1), arg(1)))
	a.finish = newBlock(m, []port{out, sums, perRow}, formula{values: []scalar.Expr{expr.Mul(arg(0), reciprocal)}}, f.Values.Size)
}

func (a *attention) reserveScratch() {
	shared := 0
	for _, b := range []*block{
		a.packQ, a.keys.copy, a.values.copy, a.rescore, a.peak, a.weigh, a.rescale, a.finish,
	} {
		if b != nil {
			shared = max(shared, b.scratch.bytes)
		}
	}
	a.scratch.take(shared)
	a.keys.reserve(&a.scratch)
	a.values.reserve(&a.scratch)
	take := func(elements int) int { return a.scratch.take(elements * a.sum.Size()) }
	a.queries, a.scores = take(a.blockRows*a.form.Depth.Size), take(a.blockRows*a.scoresRow)
	a.newPeaks, a.newTotals = take(a.blockRows), take(a.blockRows)
	a.sums, a.peaks, a.totals = take(a.partRows*a.sumsRow), take(a.partRows), take(a.partRows)
}

func (a *attention) size() (tasks, scratch int) { return a.tasks, a.scratch.bytes }
