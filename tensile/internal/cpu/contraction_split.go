package cpu

import (
	"math"

	"github.com/shale-go/shale/tensile/internal/nest"
)

// A split divides each product of a batch into down × across rectangles, and
// shares all the rectangles among tasks.
type split struct{ down, across, tasks int }

// splitProduct returns the split that should finish soonest. Cutting across
// makes every task fetch the same rows of A; cutting down, the same columns of B.
func (m machine) splitProduct(p *contraction) split {
	// Cycles, for each element that a rectangle fetches or packs.
	const fetch, pack = 0.25, 0.75
	// Bytes of scratch space that packed B, and the sums, may take.
	const maxScratch = 2 << 20
	f, size, batch := p.form, p.sum.Size(), nest.Count(p.form.Batch)
	perProduct := 1.0 // cycles
	if p.hasCode() {
		perProduct = 0.5 / float64(p.shape.lanes*p.depth())
	}
	if p.sum.IsComplex() {
		perProduct *= 4
	}
	costA, costB := fetch, fetch
	if p.copiesA() {
		costA = pack
	}
	if p.packB != nil {
		costB = pack
	}
	costA, costB = costA/float64(p.depth()), costB/float64(p.depth())
	k := float64(f.K.Size + 8*p.depth()) // the epilogue costs about that many steps
	cycles := func(rows, cols int) float64 {
		return k * (float64(rows)*float64(cols)*perProduct + float64(rows)*costA + float64(cols)*costB)
	}
	wanted := m.shares(float64(batch) * cycles(f.M.Size, f.N.Size))
	threads := min(m.threads, wanted)

	maxPanels, maxSums, fewest, late := p.panels, maxScratch, wanted, 0.0
	if p.packB != nil {
		// Each cut down packs B again, so one task for each thread may do. Then it counts that one may be late.
		maxSums *= 4
		if !f.Bounded {
			fewest, late = threads, 0.05
		}
		maxPanels = max(maxScratch/(p.blockK*p.shape.cols()*size), 1)
	}
	spareCuts := min(wanted/4, 3)
	fairShare := float64(batch) * float64(p.tiles*p.height) * float64(p.panels*p.shape.cols()) / float64(threads)
	best, soonest := split{}, math.Inf(1)
	least := ceilDiv(p.panels, maxPanels)
	for across := least; across <= p.panels && across <= least+2*wanted; across++ {
		cols := ceilDiv(p.panels, across) * p.shape.cols()
		if across > least && cols == ceilDiv(p.panels, across-1)*p.shape.cols() && across > m.threads {
			continue // no narrower than the last
		}
		down := ceilDiv(fewest, batch*across)
		if f.K.Size > p.blockK {
			down = max(down, ceilDiv(p.tiles, max(maxSums/(cols*p.height*size), 1)))
		}
		// A few more cuts may fill the threads' last round.
		for cuts := min(down, p.tiles); cuts <= min(max(down, ceilDiv(wanted, batch*across))+spareCuts, p.tiles); cuts++ {
			rows, rounds := ceilDiv(p.tiles, cuts)*p.height, float64(ceilDiv(batch*cuts*across, threads))
			if batch*cuts*across < wanted && cuts < p.tiles && rounds*float64(rows)*float64(cols) > 1.2*fairShare {
				continue // with so few tasks, the other threads could not make up for it
			}
			if time := (rounds + late) * cycles(rows, cols); time < soonest {
				best, soonest = split{cuts, across, batch * cuts * across}, time
			}
		}
	}
	if best.down*best.across == 1 {
		best.tasks = min(best.tasks, wanted)
	}
	return best
}
