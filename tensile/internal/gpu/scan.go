package gpu

import (
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
)

type scanConstants struct {
	Rank    int `hip:"RANK"`
	Threads int `hip:"THREADS"`
	Lanes   int `hip:"LANES"`
}

func scanSolutions(f *nest.Scan) []solution.Params {
	lanes := blockThreads
	if f.Along.Size <= 64 || nest.Count(f.Rows) >= 64*blockThreads {
		lanes = 1 // the rows are short, or enough to fill the device
	}
	return []solution.Params{{Kernel: "scan", Threads: lanes}}
}

func planScan(f *nest.Scan, s solution.Params) plan {
	l, g := newLaunch("scan", &f.Signature, 1), newGeometry(&f.Signature)
	l.spec.constants = scanConstants{Rank: len(f.Rows), Threads: blockThreads, Lanes: s.Threads}
	l.spec.passes[0] = f.Pass
	rows := g.loops(f.Rows, 1)
	g.axis(f.Along)
	g.add(ceilDiv(f.Along.Size, s.Threads))
	l.over(g, ceilDiv(rows, blockThreads/s.Threads), blockThreads)
	return l
}
