package main

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tools/internal/problems"
)

const problemsHelp = `A PROBLEM is one of these. Commas list values, as in m=1,16,128.

  gemm m=M n=N k=K [batch=B] [transa] [transb] [transc] [packed]
  conv side=S channels=C filters=F [taps=3] [stride=1] [batch=B] [packed]
  sum m=M k=K [transa]

Each also takes type=T and out=T, such as float32 (the default), float16 or int8.`

// subjectFlags say which problems a verb is about: a model's, a file's, or the arguments'.
type subjectFlags struct {
	compileFlags
	inputs inputFlags
	file   string
}

// A subject is a problem with its solutions on a target, and the choice among them.
type subject struct {
	problem   problem.Problem
	solutions []tensile.Solution
	tensile.Choice
}

func (f *subjectFlags) register(cmd *cobra.Command) {
	f.compileFlags.register(cmd)
	f.inputs.register(cmd)
	cmd.Flags().StringVar(&f.file, "problems", "", "read a PROBLEM from each line of `FILE`")
}

// subjects returns the problems that differ on target. A model's are planned on dev.
func (f *subjectFlags) subjects(ctx context.Context, dev *hipgo.Device, target hipgo.Target, args []string) ([]subject, error) {
	store, err := f.tuning.open()
	if err != nil {
		return nil, err
	}
	all, err := f.problems(ctx, dev, args)
	if err != nil {
		return nil, err
	}
	var subjects []subject
	seen := map[string]bool{}
	for _, p := range all {
		s := subject{problem: p}
		if s.Choice, err = tensile.Explain(target, p, tensile.WithStore(store)); err != nil {
			return nil, err
		}
		if seen[s.Subject] {
			continue
		}
		if s.solutions, err = tensile.Solutions(target, p); err != nil {
			return nil, err
		}
		subjects, seen[s.Subject] = append(subjects, s), true
	}
	return subjects, nil
}

func (f *subjectFlags) problems(ctx context.Context, dev *hipgo.Device, args []string) ([]problem.Problem, error) {
	switch {
	case f.file != "" && len(args) == 0:
		text, err := os.ReadFile(f.file)
		if err != nil {
			return nil, err
		}
		all, err := problems.ParseLines(string(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.file, err)
		}
		return all, nil
	case f.file != "" || len(args) == 0:
		return nil, usagef("want one of MODEL, PROBLEM and --problems FILE")
	case len(args) == 1 && !problems.IsKind(args[0]):
		return f.problemsOfModel(ctx, dev, args[0])
	}
	all, err := problems.Parse(args)
	if err != nil {
		return nil, usageError{err}
	}
	return all, nil
}

// problemsOfModel runs a model once, and returns what it planned.
func (f *subjectFlags) problemsOfModel(ctx context.Context, dev *hipgo.Device, path string) ([]problem.Problem, error) {
	model, err := graph.Load(path)
	if err != nil {
		return nil, err
	}
	inputs, err := f.inputs.read(model.Inputs())
	if err != nil {
		return nil, err
	}
	if err := f.inputs.seed(inputs, model.Inputs()); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var planned []problem.Problem
	observer := tensile.WithObserver(func(p problem.Problem) {
		mu.Lock()
		defer mu.Unlock()
		planned = append(planned, p)
	})
	program, err := f.compile(dev, model, inputs, graph.WithPlanOptions(observer))
	if err != nil {
		return nil, err
	}
	defer program.Close()
	planned = nil // packing the weights happens only once
	_, err = program.Run(ctx, inputs)
	return planned, err
}
