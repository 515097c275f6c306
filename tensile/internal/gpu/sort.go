package gpu

import (
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
)

// sortFan is how many runs one launch merges.
const sortFan = 8

type sortConstants struct {
	Rank       int  `hip:"RANK"`
	Threads    int  `hip:"THREADS"`
	Fan        int  `hip:"FAN"`
	Descending bool `hip:"DESCENDING"`
}

type sorter struct {
	*launch
	length, listBytes int
}

func planSort(f *nest.Sort) *sorter {
	l, g := newLaunch("sort", &f.Signature, 1), newGeometry(&f.Signature)
	l.spec.constants = sortConstants{Rank: len(f.Rows), Threads: blockThreads, Fan: sortFan, Descending: f.Descending}
	elements := g.loops(f.Rows, 1) * f.Along.Size
	g.axis(f.Along)
	g.add(f.Count)
	g.needs(max(elements, f.Along.Size*(sortFan+1)))
	l.over(g, ceilDiv(elements, blockThreads), blockThreads)
	if g.wide {
		return &sorter{l, f.Along.Size, 8 * elements}
	}
	return &sorter{l, f.Along.Size, 4 * elements}
}

// Run implements kernel.Runner.
func (s *sorter) Run(c *kernel.Context, args []kernel.Arg) (err error) {
	var from, to hipgo.Span
	if from, err = c.Reserve(s.listBytes); err == nil {
		to, err = c.Reserve(s.listBytes)
	}
	for run := 1; err == nil && (run == 1 || run < s.length); run *= sortFan {
		list := s.begin(c)
		list.Span(from)
		list.Span(to)
		list.Int64(int64(run))
		err = s.finish(c, list, s.shape, args)
		from, to = to, from
	}
	return err
}
