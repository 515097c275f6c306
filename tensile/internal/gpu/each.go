package gpu

import (
	"errors"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/problem"
)

// listPointers is how many addresses a launch carries among its arguments, which
// may take 4 KiB in all. Unlike a table in memory, they need no copy and no wait.
// A few runs take a short list, which is quicker to launch.
const listPointers, fewPointers = 256, 16

// takesLists names the kernels that find their block and their operands only through operands.hip.
var takesLists = []string{"map", "transpose", "reduce", "contraction", "triangular"}

// RunEach implements kernel.Backend. Runs share a launch, as the layers of its grid,
// if each is one launch that has one layer and needs no workspace.
func (Backend) RunEach(c *kernel.Context, r kernel.Runner, runs [][]kernel.Arg) error {
	if e, is := r.(exchanged); is {
		for _, args := range runs {
			e.exchange(args)
		}
		r = e.plan
	}
	l, ok := r.(*launch)
	if reduction, is := r.(*reduce); is && reduction.workspace == 0 {
		l, ok = reduction.launch, true
	}
	differ := func(args []kernel.Arg) bool {
		return !slices.EqualFunc(args, runs[0], func(a, b kernel.Arg) bool { return a.Value == b.Value })
	}
	if !ok || len(runs) == 1 || l.shape.Grid[2] != 1 || !slices.Contains(takesLists, l.spec.kernel) || slices.ContainsFunc(runs, differ) {
		return kernel.RunInTurn(c, r, runs)
	}
	s := stateOf(c)
	defer func() { s.runs = nil }()
	for s.runs = range slices.Chunk(runs, l.listLength()) {
		err := r.Run(c, s.runs[0])
		if errors.Is(err, hipgo.ErrNoCompiler) { // a bundle may have only the kernel for one run
			alone := s.runs
			s.runs = nil
			err = kernel.RunInTurn(c, r, alone)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// listLength returns how many runs one launch can take.
func (l *launch) listLength() int {
	inMemory := 0
	for _, op := range l.operands {
		if op.Source == problem.Memory {
			inMemory++
		}
	}
	return listPointers / inMemory
}

// finishEach adds the addresses of every run's operands to the list, and queues the kernel.
func (l *launch) finishEach(c *kernel.Context, list *hipgo.Args, shape hipgo.Launch, runs [][]kernel.Arg) error {
	var room [listPointers]hipgo.Span
	origins, s := room[:0], l.spec
	for _, args := range runs {
		for i := range l.operands {
			if l.operands[i].Source != problem.Memory {
				continue
			}
			origin, err := atOrigin(&l.operands[i], args[i].Span)
			if err != nil {
				return err
			}
			if origins = append(origins, origin); l.misaligns(i, origin) {
				s.operands[i].access = unit
			}
		}
	}
	if s.listed, shape.Grid[2] = listPointers, len(runs); len(origins) <= fewPointers {
		s.listed = fewPointers
	}
	list.Spans(room[:s.listed])
	function, err := l.code.function(&s)
	if err != nil {
		return err
	}
	return c.Stream.Launch(function, shape, list)
}
