package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tools/internal/cli"
)

type tuneFlags struct {
	subjectFlags
	config tensile.TuneConfig
}

func tuneVerb() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune {MODEL | PROBLEM | --problems FILE}",
		Short: "Check and time each solution of some problems, and store the winners",
		Long:  "Check and time each solution of some problems, and store the winners.\n\n" + problemsHelp,
		Example: `  shale tune minilm.onnx --dim sequence_length=128
  shale tune gemm type=float16 packed m=1,128 n=768 k=768 --tuning mine.logic`,
		RunE: f.run,
	}
	f.register(cmd)
	f.tuning.create = true
	cmd.Flags().BoolVar(&f.config.Again, "again", false, "measure even what is already stored")
	cmd.Flags().IntVar(&f.config.Rounds, "rounds", 7, "time each promising solution `N` times")
	return cmd
}

func (f *tuneFlags) run(cmd *cobra.Command, args []string) error {
	if f.config.Rounds < 1 {
		return cli.Usagef("--rounds %d: want 1 or more", f.config.Rounds)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM) // what is done by then is saved
	defer stop()
	dev, err := f.openDevice()
	if err != nil {
		return err
	}
	defer dev.Close()
	return f.tuneAll(ctx, dev, args, &tuneReport{out: cmd.OutOrStdout(), errs: cmd.ErrOrStderr()})
}

func (f *tuneFlags) tuneAll(ctx context.Context, dev *hipgo.Device, args []string, r *tuneReport) error {
	work, err := f.gather(ctx, dev, args)
	if err != nil {
		return err
	}
	if _, err := f.tuning.save(); err != nil { // better now than after the work
		return err
	}

	fmt.Fprintln(r.out, "tuning on", dev)
	if len(work.convolutions) > 0 {
		if err = f.findSolvers(ctx, dev, work, r); err == nil {
			work, err = f.gather(ctx, dev, args) // other solvers have other problems
		}
	}
	if err == nil {
		err = f.tuneProblems(ctx, dev, work, r)
	}
	path, saveErr := f.tuning.save()
	if saveErr != nil {
		return errors.Join(err, saveErr)
	}
	return cmp.Or(r.finish(path), err)
}

func (f *tuneFlags) findSolvers(ctx context.Context, dev *hipgo.Device, work planned, r *tuneReport) error {
	convolutions, err := work.distinctConvolutions(dev, f.option())
	if err != nil {
		return err
	}
	r.begin(len(convolutions), "convolutions")
	for _, c := range convolutions {
		if c.choice.Stored && !f.config.Again {
			r.add(c.name, c.choice.Name, nil, nil)
			continue
		}
		ranked, err := dnn.FindConv(ctx, dev, c.desc, f.option())
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var trials []trial
		for _, solver := range ranked {
			trials = append(trials, trial{name: solver.Name, time: solver.Time})
		}
		r.add(c.name, c.choice.Name, trials, err)
	}
	return nil
}

func (f *tuneFlags) tuneProblems(ctx context.Context, dev *hipgo.Device, work planned, r *tuneReport) error {
	subjects, err := work.subjects(dev.Target(), f.option())
	if err != nil {
		return err
	}
	subjects = slices.DeleteFunc(subjects, func(s subject) bool { return len(s.solutions) == 1 })
	r.begin(len(subjects), "problems with several solutions")
	f.compileAll(ctx, dev, subjects)
	for _, s := range subjects {
		tuning, err := tensile.Tune(ctx, dev, s.problem, f.config, f.option())
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var trials []trial
		for _, t := range tuning.Trials {
			trials = append(trials, trial{t.Solution.String(), t.Time, t.Err})
		}
		r.add(s.Subject, s.Solution.String(), trials, err)
	}
	return nil
}

// compileAll keeps every core busy, which the few solutions of one problem cannot.
func (f *tuneFlags) compileAll(ctx context.Context, dev *hipgo.Device, subjects []subject) {
	defer working("compiling their kernels")()
	var compilers errgroup.Group
	compilers.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range subjects {
		if s.Reason == tensile.ByStore && !f.config.Again {
			continue
		}
		for _, solution := range s.solutions {
			compilers.Go(func() (err error) {
				if ctx.Err() == nil {
					_, err = tensile.Build(dev, s.problem, solution)
				}
				return err
			})
		}
	}
	_ = compilers.Wait() // Tune meets any failure again, and says whose it is
}
