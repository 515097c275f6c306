package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tools/internal/cli"
	"github.com/shale-go/shale/tools/internal/problems"
)

const problemsHelp = `A PROBLEM is one of these. Commas list values, as in m=1,16,128.

  gemm m=M n=N k=K [batch=B] [transa] [transb] [transc] [packed] [paired]
  conv side=S channels=C filters=F [taps=3] [stride=1] [batch=B] [packed] [paired]
  sum m=M k=K [transa]

Each also takes type=T and out=T, such as float32 (the default), float16 or int8.`

// subjectFlags say which problems a verb is about: a model's, a file's, or the arguments'.
type subjectFlags struct {
	modelFlags
	file string
}

func (f *subjectFlags) register(cmd *cobra.Command) {
	f.registerInputs(cmd)
	cmd.Flags().StringVar(&f.file, "problems", "", "read a PROBLEM from each line of `FILE`")
}

// option is how the problems are chosen for and tuned.
func (f *subjectFlags) option() tensile.Option {
	if f.precision.floats == graph.TF32 {
		return tensile.Combine(f.tuning.option(), tensile.WithTF32())
	}
	return f.tuning.option()
}

// planned lists what there is a choice to make for.
type planned struct {
	problems     []problem.Problem
	convolutions []dnn.ConvDesc
}

// gather returns what the arguments name. A model is planned on dev.
func (f *subjectFlags) gather(ctx context.Context, dev *hipgo.Device, args []string) (p planned, err error) {
	if _, err := f.tuning.open(); err != nil {
		return p, err
	}
	switch {
	case f.file != "" && len(args) == 0:
		text, err := os.ReadFile(f.file)
		if err != nil {
			return p, err
		}
		if p.problems, err = problems.ParseLines(string(text)); err != nil {
			return p, fmt.Errorf("%s: %w", f.file, err)
		}
		return p, nil
	case f.file != "" || len(args) == 0:
		return p, cli.Usagef("want one of MODEL, PROBLEM and --problems FILE")
	case len(args) == 1 && !problems.IsKind(args[0]):
		return f.observeModel(ctx, dev, args[0])
	}
	if p.problems, err = problems.Parse(args); err != nil {
		return p, cli.Usage(err)
	}
	return p, nil
}

// observeModel runs a model once, and returns what it planned.
func (f *subjectFlags) observeModel(ctx context.Context, dev *hipgo.Device, path string) (p planned, err error) {
	j, err := f.load(path, true)
	if err != nil {
		return p, err
	}
	if err := f.calibrate(ctx, j); err != nil {
		return p, err
	}
	j.device = dev
	var mu sync.Mutex
	observer := tensile.WithObserver(func(work any) {
		mu.Lock()
		defer mu.Unlock()
		switch work := work.(type) {
		case problem.Problem:
			p.problems = append(p.problems, work)
		case dnn.ConvDesc:
			p.convolutions = append(p.convolutions, work)
		}
	})
	program, err := f.compileJob(j, graph.WithPlanOptions(observer))
	if err != nil {
		return p, err
	}
	defer program.Close()
	_, err = program.Run(ctx, j.inputs)
	return p, err
}

// A subject is a problem with its solutions on a target, and the choice among them.
type subject struct {
	problem   problem.Problem
	solutions []tensile.Solution
	tensile.Choice
}

// subjects returns the problems that differ on target.
func (p planned) subjects(target hipgo.Target, option tensile.Option) (subjects []subject, err error) {
	seen := map[string]bool{}
	for _, work := range p.problems {
		s := subject{problem: work}
		if s.Choice, err = tensile.Explain(target, work, option); err != nil {
			return nil, err
		}
		if seen[s.Subject] {
			continue
		}
		if s.solutions, err = tensile.Solutions(target, work); err != nil {
			return nil, err
		}
		subjects, seen[s.Subject] = append(subjects, s), true
	}
	return subjects, nil
}

// A convolution has its solvers on a device, and the choice among them.
type convolution struct {
	desc    dnn.ConvDesc
	name    string
	solvers []dnn.ConvSolver
	choice  dnn.ConvSolver
}

// distinctConvolutions returns those that differ in more than their epilogues.
func (p planned) distinctConvolutions(dev *hipgo.Device, option tensile.Option) (list []convolution, err error) {
	seen := map[string]bool{}
	for _, d := range p.convolutions {
		c := convolution{desc: d, name: fmt.Sprintf("conv %v%v w=%v stride=%v", d.X.DType(), d.X.Shape(), d.W.Shape(), d.Stride)}
		d.Epilogue = problem.Epilogue{}
		identity := fmt.Sprint(d)
		if seen[identity] {
			continue
		}
		if c.solvers, err = dnn.ConvSolvers(dev, c.desc, option); err != nil {
			return nil, err
		}
		stored := slices.IndexFunc(c.solvers, func(s dnn.ConvSolver) bool { return s.Stored })
		c.choice = c.solvers[max(stored, 0)]
		list, seen[identity] = append(list, c), true
	}
	return list, nil
}
