package gpu

import (
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
)

type reduceConstants struct {
	OuterRank  int  `hip:"OUTER_RANK"`
	InnerRank  int  `hip:"INNER_RANK"`
	Threads    int  `hip:"THREADS"`
	Lanes      int  `hip:"LANES"`
	Shuffled   int  `hip:"SHUFFLED"`
	Stages     int  `hip:"STAGES"`
	Passes     int  `hip:"PASSES"`
	Joined     int  `hip:"JOINED"`
	RowOutputs int  `hip:"ROW_OUTPUTS"`
	Totals     int  `hip:"TOTALS"`
	Early      int  `hip:"EARLY"`
	Held       int  `hip:"HELD"`
	Steady     int  `hip:"STEADY"`
	Across     bool `hip:"ACROSS"`
	Split      bool `hip:"SPLIT"`
}

// A Reduce's solution has M rows in a block, or M chunks of rows, Threads for each of them, and
// Stages chunks in flight in each thread. Kernel says which way chunks and neighbouring threads lie.
const (
	alongRows  = "rows"
	acrossRows = "columns"
)

// partialBytes is the room for one part of a split row's result.
const partialBytes = 16

func reduceSolutions(t hipgo.Target, f *nest.Reduce) []solution.Params {
	rows, length := nest.Count(f.Outer), nest.Count(f.Inner)
	var s solution.Params
	if runsAcross(f) {
		s = columnsSolution(t, f, rows, length)
		rows /= s.Vector
	} else {
		s = rowsSolution(t, f, rows, length)
		length /= s.Vector
	}
	// A part is a few turns long at least, and the parts of all rows fill the device.
	turns := length / (s.Threads * s.Stages)
	blocks := ceilDiv(rows, s.M)
	split := s
	split.Split = min(ceilDiv(4*t.Units, blocks), turns/2)
	switch {
	case split.Split < 2:
		return []solution.Params{s}
	case blocks >= t.Units || turns < 8*max(len(f.Passes), 1): // more launches would cost more than they save
		return []solution.Params{s, split}
	}
	return []solution.Params{split, s}
}

// runsAcross reports whether the largest input's rows lie closer together than their elements.
func runsAcross(f *nest.Reduce) bool {
	lead := f.LargestInput()
	outer, inner := &f.Outer[len(f.Outer)-1], &f.Inner[len(f.Inner)-1]
	return outer.Size > 1 && outer.Strides[lead] != 0 && abs(outer.Strides[lead]) < abs(inner.Strides[lead])
}

// rowsSolution gives a row the fewest threads that cover it in one turn, from a short list.
// Where long rows are too few to fill the device, only the wait counts, and a thread takes one chunk.
func rowsSolution(t hipgo.Target, f *nest.Reduce, rows, length int) solution.Params {
	s := solution.Params{Kernel: alongRows, Stages: 4, Vector: chunkLength(&f.Signature, &f.Inner[len(f.Inner)-1])}
	chunks := length / s.Vector
	if s.Vector > 1 && chunks > 64 && chunks <= 512 && rows*chunks <= 512*t.Units {
		s.Stages = 1
	}
	for _, s.Threads = range []int{1, 8, 32, 64, 128, 256, 512} {
		if s.Threads*s.Stages >= chunks {
			break
		}
	}
	s.M = max(128/s.Threads, 1)
	return s
}

// columnsSolution gives a row one thread if that is enough work for the device.
func columnsSolution(t hipgo.Target, f *nest.Reduce, rows, length int) solution.Params {
	const sharedBytes = 40 << 10
	s := solution.Params{Kernel: acrossRows, M: 32, Stages: 8, Vector: chunkLength(&f.Signature, &f.Outer[len(f.Outer)-1])}
	bytes := 0
	for _, pass := range f.Passes {
		bytes += pass.Identity.Type().Size()
	}
	if bytes*s.Vector*blockThreads > sharedBytes {
		s.Vector = 1
	}
	if s.Vector > 1 {
		s.M, s.Stages = 16, 4
	}
	switch chunks := rows / s.Vector; {
	case length <= 2*s.Stages || chunks >= 1024*t.Units:
		s.M = blockThreads
	case chunks <= 8:
		s.M = min(s.M, max(ceilPowerOfTwo(chunks), 4))
	}
	s.Threads = blockThreads / s.M
	return s
}

// heldInputs returns the inputs that a thread keeps in registers for its whole share of a row, a bit
// for each: all that it reads or, failing that, those that the passes read. It may be none.
func heldInputs(f *nest.Reduce, s solution.Params, along *nest.Axis, chunks int) int {
	const budget = 80 * 4
	if chunks == 0 || chunks > s.Threads*s.Stages {
		return 0
	}
	byPasses, byOutputs, steady := 0, 0, steadyInputs(f)
	for _, pass := range f.Passes {
		byPasses |= operandsRead(pass.Value, f.FirstInput)
	}
	for i, value := range f.Values {
		if !f.PerRow[i] {
			byOutputs |= operandsRead(value, f.FirstInput)
		}
	}
	for _, held := range []int{byPasses | byOutputs, byPasses} {
		bytes := 0
		for i, op := range f.Operands {
			if held>>i&1 != 0 && op.Source == problem.Memory {
				elements := 1
				if along.Strides[i] != 0 {
					elements *= s.Vector
				}
				if steady>>i&1 == 0 {
					elements *= s.Stages
				}
				bytes += elements * max(op.DType.Compute().Size(), 4)
			}
		}
		if bytes <= budget {
			return held
		}
	}
	return 0
}

// steadyInputs returns a bit for each input in memory that does not move along a row.
func steadyInputs(f *nest.Reduce) (steady int) {
	for i := f.FirstInput; i < len(f.Operands); i++ {
		moves := slices.ContainsFunc(f.Inner, func(a nest.Axis) bool { return a.Size <= 1 || a.Strides[i] != 0 })
		if f.Operands[i].Source == problem.Memory && !moves {
			steady |= 1 << i
		}
	}
	return steady
}

// operandsRead returns a bit for each operand that e reads.
func operandsRead(e scalar.Expr, firstInput int) (reads int) {
	for _, x := range scalar.Order(e) {
		if n := scalar.Root(x); n.Op == scalar.OpArg {
			reads |= 1 << (firstInput + n.Index)
		}
	}
	return reads
}

type reduce struct {
	*launch
	phases    []phase
	workspace int
}

// A phase is one launch of a reduction.
type phase struct{ number, parts int }

func planReduceByModel(t hipgo.Target, f *nest.Reduce) *reduce {
	return planReduce(t, f, reduceSolutions(t, f)[0])
}

func planReduce(t hipgo.Target, f *nest.Reduce, s solution.Params) *reduce {
	l, g := newLaunch("reduce", &f.Signature, s.Vector), newGeometry(&f.Signature)
	copy(l.spec.outputs[:], f.Values)
	copy(l.spec.passes[:], f.Passes)
	chunked, others, span, shuffled := f.Inner, f.Outer, 1, min(s.Threads, t.WarpSize)
	if s.Kernel == acrossRows {
		chunked, others, span, shuffled = f.Outer, f.Inner, s.Vector, min(s.Threads, max(t.WarpSize/s.M, 1))
	}
	along := &chunked[len(chunked)-1]
	l.walkAll(along, others, chunked[:len(chunked)-1])
	rows, chunks := g.loops(f.Outer, span), g.loops(f.Inner, s.Vector/span)
	rowOutputs, wholeOutputs, totals := 0, 0, 0
	for i, perRow := range f.PerRow {
		switch {
		case perRow:
			rowOutputs |= 1 << i
		case i >= f.Outputs-f.Totals:
			totals |= 1 << i
		default:
			wholeOutputs |= 1 << i
		}
	}
	var rounds []int // the first pass of each
	joined := 1<<len(f.Passes) - 1
	for i := 0; i < len(f.Passes); i += nest.Round(f.Passes, i) {
		rounds, joined = append(rounds, i), joined&^(1<<i)
	}
	held := 0
	if len(rounds) > 1 || wholeOutputs|totals != 0 {
		held = heldInputs(f, s, along, chunks)
	}
	early := 0
	if len(rounds) == 1 && held == 0 && f.Early() != nil {
		early, wholeOutputs = wholeOutputs, 0
	}
	parts, slots := max(s.Split, 1), rows
	if totals != 0 {
		parts, slots = 1, s.Split*nest.Count(f.Outer[1:])
	}
	l.spec.constants = reduceConstants{
		OuterRank: len(f.Outer), InnerRank: len(f.Inner), Threads: s.M * s.Threads, Lanes: s.Threads, Stages: s.Stages,
		Shuffled: shuffled, Passes: len(f.Passes), Joined: joined, RowOutputs: rowOutputs, Totals: totals, Early: early,
		Across: s.Kernel == acrossRows, Held: held, Steady: steadyInputs(f), Split: parts > 1,
	}
	g.add(parts, slots)
	l.over(g, ceilDiv(slots, s.M), s.M*s.Threads)
	if parts == 1 {
		return &reduce{launch: l, phases: []phase{{0, 1}}}
	}

	r := &reduce{launch: l, workspace: len(f.Passes) * parts * rows * span * partialBytes}
	for _, i := range rounds {
		r.phases = append(r.phases, phase{i, parts})
	}
	if wholeOutputs != 0 {
		r.phases = append(r.phases, phase{len(f.Passes), parts})
	}
	if rowOutputs != 0 {
		r.phases = append(r.phases, phase{len(f.Passes) + 1, 1})
	}
	return r
}

// Run implements kernel.Runner.
func (r *reduce) Run(c *kernel.Context, args []kernel.Arg) (err error) {
	var partials hipgo.Span
	if r.workspace > 0 {
		if partials, err = c.Reserve(r.workspace); err != nil {
			return err
		}
	}
	for _, p := range r.phases {
		list, shape := r.begin(c), r.shape
		list.Span(partials)
		list.Int64(int64(p.number))
		shape.Grid[1] = p.parts
		if err := r.finish(c, list, shape, args); err != nil {
			return err
		}
	}
	return nil
}
