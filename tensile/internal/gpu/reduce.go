package gpu

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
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
	Across     bool `hip:"ACROSS"`
	Resident   bool `hip:"RESIDENT"`
	Split      bool `hip:"SPLIT"`
}

// A Reduce's solution has M rows in a block, Threads for each of them, and Stages
// chunks in flight in each thread. Kernel says which way neighbouring threads lie.
const (
	alongRows  = "rows"
	acrossRows = "columns"
)

// partialBytes is the room for one part of a split row's result.
const partialBytes = 16

func reduceSolutions(t hipgo.Target, f *nest.Reduce) []solution.Params {
	rows, length := nest.Count(f.Outer), nest.Count(f.Inner)
	s := rowsSolution(f, length)
	if runsAcross(f) {
		s = columnsSolution(t, rows, length)
	}
	// A part is a few turns long at least, and the parts of all rows fill the device.
	turns := length / (s.Vector * s.Threads * s.Stages)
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
	lead := 0
	for i := f.FirstInput; i < len(f.Operands); i++ {
		if lead == 0 || f.Operands[i].Extent > f.Operands[lead].Extent {
			lead = i
		}
	}
	outer, inner := &f.Outer[len(f.Outer)-1], &f.Inner[len(f.Inner)-1]
	return outer.Size > 1 && outer.Strides[lead] != 0 && abs(outer.Strides[lead]) < abs(inner.Strides[lead])
}

// rowsSolution gives a row the fewest threads that cover it in one turn, from a short list.
func rowsSolution(f *nest.Reduce, length int) solution.Params {
	s := solution.Params{Kernel: alongRows, Stages: 4, Vector: chunkLength(&f.Signature, &f.Inner[len(f.Inner)-1])}
	for _, s.Threads = range []int{1, 8, 32, 64, 128, 256, 512} {
		if s.Threads*s.Stages*s.Vector >= length {
			break
		}
	}
	s.M = max(128/s.Threads, 1)
	return s
}

// columnsSolution gives a row one thread if that is enough work for the device.
func columnsSolution(t hipgo.Target, rows, length int) solution.Params {
	s := solution.Params{Kernel: acrossRows, M: 32, Stages: 8, Vector: 1}
	switch {
	case length <= 2*s.Stages || rows >= 1024*t.Units:
		s.M = blockThreads
	case rows <= 8:
		s.M = 4
	}
	s.Threads = blockThreads / s.M
	return s
}

// fitsRegisters reports whether a thread can hold its whole share of a row.
func fitsRegisters(f *nest.Reduce, s solution.Params) bool {
	const budget = 80 * 4
	bytes, length := 0, nest.Count(f.Inner)
	for i := f.FirstInput; i < len(f.Operands); i++ {
		if op := &f.Operands[i]; op.Source == problem.Memory {
			held := s.Stages * max(op.DType.Compute().Size(), 4)
			if f.Inner[len(f.Inner)-1].Strides[i] != 0 {
				held *= s.Vector
			}
			bytes += held
		}
	}
	return length > 0 && length <= s.Threads*s.Stages*s.Vector && bytes <= budget
}

type reduce struct {
	*launch
	phases    []phase
	workspace int
}

// A phase is one launch of a reduction.
type phase struct{ number, parts int }

func planReduce(t hipgo.Target, f *nest.Reduce, s solution.Params) *reduce {
	l, g, last := newLaunch("reduce", &f.Signature, s.Vector), newGeometry(&f.Signature), len(f.Inner)-1
	copy(l.spec.outputs[:], f.Values)
	copy(l.spec.passes[:], f.Passes)
	l.walkAll(&f.Inner[last], f.Outer, f.Inner[:last])
	rowOutputs, wholeOutputs := 0, 0
	for i, perRow := range f.PerRow {
		if perRow {
			rowOutputs |= 1 << i
		} else {
			wholeOutputs |= 1 << i
		}
	}
	var rounds []int // the first pass of each
	joined := 1<<len(f.Passes) - 1
	for i := 0; i < len(f.Passes); i += nest.Round(f.Passes, i) {
		rounds, joined = append(rounds, i), joined&^(1<<i)
	}
	rereads := len(rounds) > 1 || wholeOutputs != 0
	shuffled := min(s.Threads, t.WarpSize)
	if s.Kernel == acrossRows {
		shuffled = 1
	}
	l.spec.constants = reduceConstants{
		OuterRank: len(f.Outer), InnerRank: len(f.Inner), Threads: s.M * s.Threads, Lanes: s.Threads, Stages: s.Stages,
		Shuffled: shuffled, Passes: len(f.Passes), Joined: joined, RowOutputs: rowOutputs,
		Across: s.Kernel == acrossRows, Resident: rereads && fitsRegisters(f, s), Split: s.Split > 1,
	}
	rows, chunks := g.loops(f.Outer, 1), g.loops(f.Inner, s.Vector)
	parts, partLength := 1, chunks
	if s.Split > 1 {
		turn := s.Threads * s.Stages
		partLength = ceilDiv(chunks, s.Split*turn) * turn
		parts = ceilDiv(chunks, partLength)
	}
	g.add(parts, partLength)
	l.over(g, ceilDiv(rows, s.M), s.M*s.Threads)
	if s.Split <= 1 {
		return &reduce{launch: l, phases: []phase{{0, 1}}}
	}

	r := &reduce{launch: l, workspace: len(f.Passes) * parts * rows * partialBytes}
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
