package cpu

import (
	"slices"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// efficiency is the share of all threads' time that is spent working, if each takes the next task when it is free.
func efficiency(work []int, threads int) float64 {
	busy, total := make([]int, threads), 0
	for _, w := range work {
		busy[slices.Index(busy, slices.Min(busy))] += w
		total += w
	}
	return float64(total) / float64(threads*slices.Max(busy))
}

func formFor(t *testing.T, p problem.Problem, threads int) (machine, nest.Form) {
	t.Helper()
	target := hipgo.Host().Target()
	target.Units = threads
	f, err := nest.Of(p, func(b tensor.Layout) (int, int) { return Backend{}.Panel(target, b) })
	if err != nil {
		t.Fatal(err)
	}
	return machineFor(target), f
}

func floats(shape ...int) tensor.Layout { return tensor.Dense(tensor.Float32, shape...) }

var threadCounts = []int{2, 3, 8, 12, 24, 48, 64}

func wantEvenProduct(t *testing.T, m machine, f *nest.Contraction, sizes any) {
	t.Helper()
	batch, threads := nest.Count(f.Batch), m.threads
	p := newContraction(m, f, contractionSolutions(m, f)[0]).(*contraction)
	work := make([]int, p.tasks)
	for task := range work {
		for piece, end := share(batch*p.down*p.across, p.tasks, task); piece < end; piece++ {
			tiles, panels := p.piece(piece)
			work[task] += p.rows(tiles).len() * p.cols(panels).len()
		}
	}
	// No task is smaller than a tile.
	tiles := batch * p.tiles * p.panels
	possible := float64(tiles) / float64(roundUp(tiles, threads))
	if got := efficiency(work, threads); got < 0.8*possible {
		t.Errorf("%v of %v, packed %v, on %d threads: %+v keeps them %.0f%% busy, of a possible %.0f%%", sizes, p.sum, f.Panel != 0, threads, p.split, 100*got, 100*possible)
	}
}

func TestProductsSplitEvenly(t *testing.T) {
	for _, s := range [][4]int{
		{1, 2048, 2048, 2048}, {1, 1001, 997, 1003}, {1, 128, 3072, 768}, {1, 128, 768, 3072}, {1, 197, 2304, 768},
		{1, 3136, 64, 576}, {1, 196, 256, 2304}, {1, 49, 2048, 512}, {1, 49, 512, 4608}, {1, 1, 50257, 768},
		{1, 20000, 16, 300}, {36, 49, 128, 128}, {12, 512, 512, 64}, {1000, 32, 32, 32},
	} {
		batch, rows, cols, k := s[0], s[1], s[2], s[3]
		for _, threads := range threadCounts {
			for _, packed := range []bool{false, true} {
				if !packed && batch > 1 && rows < 64 {
					continue // each cut down would pack B again, which costs more than it spreads
				}
				m, form := formFor(t, problem.Contraction{
					C: floats(batch, rows, cols), A: floats(batch, rows, k), B: floats(batch, k, cols), PackedB: packed,
				}, threads)
				wantEvenProduct(t, m, form.(*nest.Contraction), s)
			}
		}
	}
}

// A B that is not packed is packed by every task that needs it, so there are few tasks, and they must be alike.
func TestPlainProductsSplitEvenly(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64, tensor.Complex128} {
		for _, s := range [][3]int{{1024, 1024, 1024}, {2048, 2048, 2048}, {1001, 997, 1003}, {8192, 8192, 512}, {16, 8192, 1024}, {8192, 16, 1024}, {1, 16384, 4096}} {
			for _, threads := range threadCounts {
				m, form := formFor(t, problem.Contraction{
					C: tensor.Dense(dtype, s[0], s[1]), A: tensor.Dense(dtype, s[0], s[2]), B: tensor.Dense(dtype, s[2], s[1]),
				}, threads)
				wantEvenProduct(t, m, form.(*nest.Contraction), s)
			}
		}
	}
}

// A rank-k update has work in only one triangle of C.
func TestTrianglesSplitEvenly(t *testing.T) {
	for _, s := range [][2]int{{1024, 1024}, {2048, 256}, {4096, 4096}, {1001, 8192}} {
		for _, threads := range threadCounts {
			for _, down := range []int{1, -1} {
				n, k := s[0], s[1]
				bound := problem.Input{Layout: tensor.Strided(tensor.Int64, []int{n, n}, []int{down, -down}), Source: problem.Bound}
				m, form := formFor(t, problem.Contraction{
					C: floats(n, n), A: floats(n, k), B: tensor.Strided(tensor.Float32, []int{k, n}, []int{1, k}),
					Epilogue: problem.Epilogue{Value: expr.Result(0, tensor.Float32), Inputs: []problem.Input{bound}},
				}, threads)
				f := form.(*nest.Contraction)
				p := newContraction(m, f, contractionSolutions(m, f)[0]).(*contraction)
				first := func(task int) int {
					start, _ := share(p.down*p.across, p.tasks, task)
					return start
				}
				wantBusy(t, []any{s, down}, threads, p.tasks, first, func(piece int) (work int) {
					tiles, panels := p.piece(piece)
					for tile := tiles.first; tile < tiles.end; tile++ {
						rows := p.rows(interval{tile, tile + 1})
						work += rows.len() * max(halfPlane{0, down, -down}.columns(rows, p.cols(panels)).len(), 0)
					}
					return work
				})
			}
		}
	}
}

// wantBusy checks the balance of so many tasks, each of which has the pieces from its first to the next one's.
func wantBusy(t *testing.T, what any, threads, tasks int, first, workOf func(int) int) {
	t.Helper()
	work := make([]int, tasks)
	for task := range work {
		for piece := first(task); piece < first(task+1); piece++ {
			work[task] += workOf(piece)
		}
	}
	if got := efficiency(work, threads); got < 0.7 {
		t.Errorf("%v on %d threads: %d tasks keep them %.0f%% busy", what, threads, tasks, 100*got)
	}
}

func TestAttentionSplitsEvenly(t *testing.T) {
	for _, s := range [][3]int{{12, 128, 64}, {12, 197, 64}, {6, 1500, 64}, {1, 4096, 128}, {96, 512, 32}} {
		for _, threads := range threadCounts {
			for _, causal := range []bool{false, true} {
				if causal && s[1] < 512 {
					continue // parts small enough to even out a triangle would mostly pack
				}
				l := floats(s[:]...)
				m, form := formFor(t, problem.Attention{O: l, Q: l, K: l, V: l, Causal: causal}, threads)
				f := form.(*nest.Attention)
				a := newAttention(m, f, attentionSolutions(m, f)[0]).(*attention)
				first := func(task int) int {
					start, _ := share(s[0]*a.parts, a.tasks, task)
					return start
				}
				wantBusy(t, []any{s, causal}, threads, a.tasks, first, func(piece int) int {
					part := a.part(piece)
					return part.len() * f.Seen((part.first+part.end)/2)
				})
			}
		}
	}
}

func TestDepthwiseSplitsEvenly(t *testing.T) {
	for _, s := range [][4]int{{1, 112, 96, 3}, {1, 56, 96, 7}, {8, 28, 192, 3}, {32, 7, 960, 5}} {
		for _, threads := range threadCounts {
			l, slide := floats(s[0], s[1], s[1], s[2]), problem.Slide{Taps: s[3], Pad: s[3] / 2}
			m, form := formFor(t, problem.Window{Y: l, X: l, Slides: []problem.Slide{slide, slide}, Weights: floats(s[3], s[3], s[2])}, threads)
			w, ok := newStencil(m, form.(*nest.Window)).(*stencil)
			if !ok {
				t.Skip("no code is generated here")
			}
			wantBusy(t, s, threads, w.tasks, w.firstPiece, func(piece int) int {
				rest := piece / w.runs
				return w.segments[rest%len(w.segments)].len() * w.rows[rest/len(w.segments)%len(w.rows)].len()
			})
		}
	}
}

func TestMapsSplitEvenly(t *testing.T) {
	for _, shape := range [][]int{{1 << 23}, {3, 3_000_001}, {1_000_003, 7}, {32, 197, 768}} {
		for _, threads := range threadCounts {
			row := floats(shape[len(shape)-1])
			m, form := formFor(t, problem.Map{
				Outputs: []problem.Output{{Layout: floats(shape...), Value: expr.Add(expr.Arg(0, tensor.Float32), expr.Arg(1, tensor.Float32))}},
				Inputs:  []problem.Input{{Layout: floats(shape...)}, {Layout: row}},
			}, threads)
			s := newMap(m, form.(*nest.Map)).(*sweep)
			work := make([]int, s.tasks)
			for task := range work {
				for block, end := share(blocks(s.loops), s.tasks, task); block < end; block++ {
					rows, cols := s.locate(block, nil)
					work[task] += rows * cols
				}
			}
			if got := efficiency(work, threads); got < 0.85 {
				t.Errorf("%v on %d threads: %d tasks keep them %.0f%% busy", shape, threads, s.tasks, 100*got)
			}
		}
	}
}
