package kernel

import "github.com/shale-go/shale/tensile/problem"

// A Sequence is a Runner whose steps run in order. No step is itself a Sequence.
type Sequence struct {
	Steps []Step
	// Temporaries are the bytes of each piece of workspace that passes from step to step.
	Temporaries []int
}

// A Step is given the arguments that From numbers. The temporaries are numbered after the Sequence's own.
type Step struct {
	Runner
	From []int
}

// sequenceArgs is where a Sequence keeps arguments, so that it allocates none.
type sequenceArgs struct{ temporaries, picked [problem.MaxOperands]Arg }

// Run implements Runner.
func (s *Sequence) Run(c *Context, args []Arg) (err error) {
	if c.sequence == nil {
		c.sequence = new(sequenceArgs)
	}
	temporaries, picked := &c.sequence.temporaries, &c.sequence.picked
	defer clear(picked[:]) // so as to keep none of the caller's memory alive
	for i, bytes := range s.Temporaries {
		if temporaries[i].Span, err = c.Reserve(bytes); err != nil {
			return err
		}
	}
	depth := c.Depth()
	for _, step := range s.Steps {
		for to, from := range step.From {
			if from < len(args) {
				picked[to] = args[from]
			} else {
				picked[to] = temporaries[from-len(args)]
			}
		}
		err = step.Run(c, picked[:len(step.From)])
		if c.Rewind(depth); err != nil {
			return err
		}
	}
	return nil
}
