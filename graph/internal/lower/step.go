package lower

import (
	"slices"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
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
