package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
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
		return usagef("--rounds %d: want 1 or more", f.config.Rounds)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM) // what is done by then is saved
	defer stop()
	dev, err := f.openDevice()
	if err != nil {
		return err
	}
	defer dev.Close()
	subjects, err := f.subjects(ctx, dev, dev.Target(), args)
	if err != nil {
		return err
	}
	if _, err := f.tuning.save(); err != nil { // better now than after the work
		return err
	}

	r := tuneReport{out: cmd.OutOrStdout(), errs: cmd.ErrOrStderr()}
	subjects = slices.DeleteFunc(subjects, func(s subject) bool { return len(s.solutions) == 1 })
	fmt.Fprintf(r.out, "%d problems have several solutions on %v\n", len(subjects), dev)
	f.compileAll(ctx, dev, subjects)
	for i, s := range subjects {
		tuning, err := tensile.Tune(ctx, dev, s.problem, f.config, tensile.WithStore(f.tuning.store))
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintf(r.out, "[%*d/%d]", len(strconv.Itoa(len(subjects))), i+1, len(subjects))
		r.add(s, tuning, err)
	}
	path, err := f.tuning.save()
	if err != nil {
		return err
	}
	return errors.Join(r.finish(path), context.Cause(ctx))
}

// compileAll keeps every core busy, which the few solutions of one problem cannot.
func (f *tuneFlags) compileAll(ctx context.Context, dev *hipgo.Device, subjects []subject) {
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

// A tuneReport prints results as they come.
type tuneReport struct {
	out, errs            io.Writer
	tuned, known, failed int
	logGains             float64
}

func (r *tuneReport) add(s subject, tuning tensile.Tuning, err error) {
	switch {
	case err != nil:
		r.failed++
		fmt.Fprintf(r.out, "%21s  %s\n", "failed", s.Subject)
		fmt.Fprintf(r.errs, "shale: %s: %v\n", s.Subject, err)
		return
	case len(tuning.Trials) == 0:
		r.known++
		fmt.Fprintf(r.out, "%21s  %s → %v\n", "known", s.Subject, tuning.Best)
		return
	}
	best, gain := tuning.Trials[0], 1.0
	var faults []tensile.Trial
	for _, trial := range tuning.Trials {
		if trial.Err != nil {
			faults = append(faults, trial)
		} else if trial.Solution == s.Solution {
			gain = float64(trial.Time) / float64(best.Time)
		}
	}
	r.tuned, r.logGains = r.tuned+1, r.logGains+math.Log(gain)
	fmt.Fprintf(r.out, "%11.2f µs  %.2f×  %s → %v\n", 1000*milliseconds(best.Time), gain, s.Subject, best.Solution)
	for _, trial := range faults {
		r.failed++
		fmt.Fprintf(r.errs, "shale: %s: %v: %v\n", s.Subject, trial.Solution, trial.Err)
	}
}

// finish prints the totals. The results are in path, unless that is empty.
func (r *tuneReport) finish(path string) error {
	if r.tuned > 0 {
		fmt.Fprintf(r.out, "%.3f× the speed of the earlier choices, in the geometric mean\n", math.Exp(r.logGains/float64(r.tuned)))
	}
	if r.tuned > 0 && path != "" {
		fmt.Fprintln(r.out, "stored in", path)
	}
	fmt.Fprintf(r.out, "%d tuned, %d known, %d failed\n", r.tuned, r.known, r.failed)
	if r.failed > 0 {
		return errReported
	}
	return nil
}
