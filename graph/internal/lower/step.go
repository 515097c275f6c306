package lower

import (
	"cmp"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/problem"
)

// A Step is one call of a library.
type Step struct {
	Kind  string
	Instr *ir.Instr
	// Writes and Reads list all the memory that it touches.
	Writes, Reads []Operand
	// Waits says that Run waits for the device, and so cannot be captured.
	Waits bool
	// After lists the places of the steps that it must follow, once [Binding.Sequence] has run.
	After []int

	merges  bool            // whether it may take on the operands of other steps that have its plan
	packed  *tensile.Packed // a product's weights
	planned *planned
}

// Run launches the step. Unless that is a merged one, it allocates nothing.
func (s *Step) Run(c *Call) error {
	c.step = s
	return s.planned.run(c)
}

type (
	// A planner picks a step's kernel, and generates it if it is new.
	planner func(dev *hipgo.Device, opts ...tensile.Option) (runner, error)
	// A runner launches it.
	runner func(c *Call) error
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

// step adds a step for the current instruction, unless it has nothing to write.
func (b *Binding) step(kind string, writes, reads []Operand, plan planner) {
	b.add(&Step{Kind: kind, Writes: writes, Reads: reads, planned: &planned{plan: plan}})
}

func (b *Binding) add(s *Step) {
	if slices.ContainsFunc(s.Writes, func(o Operand) bool { return o.Len() > 0 }) {
		s.Instr, b.Steps = b.current, append(b.Steps, s)
	}
}

// kernel adds a step that solves one of tensile's problems.
func (b *Binding) kernel(kind string, p problem.Problem, out Operand, inputs ...Operand) {
	b.step(kind, []Operand{out}, inputs, solve(func() problem.Problem { return p }))
}

func solve(describe func() problem.Problem) planner {
	return func(dev *hipgo.Device, opts ...tensile.Option) (runner, error) {
		k, err := tensile.Plan(dev, describe(), opts...)
		return func(c *Call) error {
			if len(c.step.Writes) > 1 {
				return k.RunEach(c.Handle, c.merged())
			}
			return k.Run(c.Handle, c.args(c.step.Writes, c.step.Reads)...)
		}, err
	}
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
	errs := make([]error, len(steps))
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < len(steps); i = int(next.Add(1)) - 1 {
			errs[i] = steps[i].Instr.Blame(steps[i].planned.prepare(b.program.Shared))
		}
	}
	var helpers sync.WaitGroup
	workers := min(runtime.GOMAXPROCS(0), len(steps))
	if target := b.program.Device.Target(); !target.IsGPU() {
		const worthWaking = 4 // plans
		workers = min(workers, target.Units, len(steps)/worthWaking)
	}
	for range workers - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return cmp.Or(errs...)
}
