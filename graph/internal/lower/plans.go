package lower

import (
	"encoding/binary"
	"sync"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/parallel"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
)

// planned is what a planner gave, or will.
type planned struct {
	mutex sync.Mutex
	plan  planner // until it has succeeded
	run   runner
}

func (p *planned) isReady() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.plan == nil
}

func (p *planned) prepare(shared *Shared) (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.plan == nil {
		return nil
	}
	if p.run, err = p.plan(shared.Device, shared.planOptions...); err == nil {
		p.plan = nil
	}
	return err
}

// A recipe is all that decides a plan, besides its step's layouts.
type recipe struct {
	op      ir.Op // which must be comparable
	in, out expr.Expr
	detail  int

	quantization problem.Quantization
}

type planKey struct {
	recipe
	layouts string
}

// maxShared bounds a generation of the plans that are kept for sharing. One that goes unused for a generation is forgotten.
const maxShared = 192

// share adds a step whose plan serves every step of that recipe and those layouts,
// so its runner must take the operands from its Call's step. Layers are alike, and
// most of a decoder's steps ignore the cache's length: a new token plans a few.
func (b *Binding) share(s *Step, r recipe, plan planner) {
	b.key = b.key[:0]
	for _, operands := range [2][]Operand{s.Writes, s.Reads} {
		for i := range operands {
			if b.fail(operands[i].Err()); b.err != nil {
				return // its key could be that of a layout that is right
			}
			b.key = operands[i].appendKey(b.key)
		}
	}
	shared := b.program.Shared
	shared.mutex.Lock()
	defer shared.mutex.Unlock()
	if s.planned = shared.plans[planKey{r, string(b.key)}]; s.planned == nil {
		if s.planned = shared.olderPlans[planKey{r, string(b.key)}]; s.planned == nil {
			s.planned = &planned{plan: plan}
		}
		if len(shared.plans) == maxShared {
			shared.plans, shared.olderPlans = map[planKey]*planned{}, shared.plans
		}
		shared.plans[planKey{r, string(b.key)}] = s.planned
	}
	b.add(s)
}

func (o *Operand) appendKey(key []byte) []byte {
	key = append(key, byte(o.DType()), byte(o.source), byte(o.Rank()))
	for axis := range o.Rank() {
		key = binary.AppendVarint(binary.AppendVarint(key, int64(o.Dim(axis))), int64(o.Stride(axis)))
	}
	return key
}

// planSteps plans on several cores, if there is a compiler to call or much code to generate.
func (b *Binding) planSteps() error {
	var steps []*Step // the first with each plan
	seen := make(map[*planned]bool)
	for _, step := range b.Steps {
		if !seen[step.planned] && !step.planned.isReady() {
			seen[step.planned], steps = true, append(steps, step)
		}
	}
	for _, step := range steps { // planning for an absurd size could take long
		for i := range step.Writes {
			if err := b.program.Limits.Fits(b.program.Device, "its result", step.Writes[i].Extent()); err != nil {
				return step.Instr.Blame(err)
			}
		}
	}
	workers := len(steps)
	if target := b.program.Device.Target(); !target.IsGPU() {
		const worthWaking = 4 // plans
		workers = min(target.Units, len(steps)/worthWaking)
	}
	return parallel.Do(len(steps), workers, func(i, _ int) error {
		return steps[i].Instr.Blame(steps[i].planned.prepare(b.program.Shared))
	})
}
