package kernel

import "github.com/shale-go/shale/tensile/problem"

// A Sequence is a Runner whose steps run in order.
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

// A frame is where a running Sequence keeps arguments. A Context has a list of spare ones, so that a run allocates none.
type frame struct {
	temporaries, picked [problem.MaxOperands]Arg
	next                *frame
}

// Run implements Runner.
func (s *Sequence) Run(c *Context, args []Arg) (err error) {
	f := c.spare
	if f == nil {
		f = new(frame)
	}
	c.spare = f.next
	defer func() { *f, c.spare = frame{next: c.spare}, f }() // it must keep none of the caller's memory alive
	for i, bytes := range s.Temporaries {
		if f.temporaries[i].Span, err = c.Reserve(bytes); err != nil {
			return err
		}
	}
	depth := c.Depth()
	for _, step := range s.Steps {
		for to, from := range step.From {
			if from < len(args) {
				f.picked[to] = args[from]
			} else {
				f.picked[to] = f.temporaries[from-len(args)]
			}
		}
		err = step.Run(c, f.picked[:len(step.From)])
		if c.Rewind(depth); err != nil {
			return err
		}
	}
	return nil
}
