// Package tensile turns a problem into the fastest kernel for a device. It is
// the only part of shale that emits code: machine code for the CPU, and HIP
// source for GPUs.
//
// Describe the work with package problem, get a [Kernel] from [Plan], and run
// it on a [Handle]. Generated code is cached and takes sizes as arguments, so
// planning a new size of a familiar problem takes microseconds.
//
// A problem has several [Solutions]. Plan never measures them: [Tune] does, and
// leaves the winner in a [Store] for later plans.
//
// A library built on tensile, as blas and dnn are, borrows workspace through a [Scope],
// honours its caller's options through the methods of [Option], and calls its smallest
// kernels through a [Func]. A program that only runs kernels needs none of those.
package tensile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/cpu"
	"github.com/shale-go/shale/tensile/internal/gpu"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/logic"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Errors that [errors.Is] tells apart. An error of one name is one value in all of shale's packages.
var (
	// ErrNoSolution says that a solution, or every solution, does not apply to a problem.
	ErrNoSolution = errors.New("no solution")
	// ErrInvalid says that an argument is out of range, or not one that the kernel's problem lists.
	ErrInvalid = hipgo.ErrInvalid
	// ErrIndex says that an index read from data was out of range.
	ErrIndex = kernel.ErrIndex
	// ErrWrongResult says that a solution's output differs from the reference's.
	ErrWrongResult = errors.New("wrong result")
	// ErrLogicFormat says that a text is not a logic file that this version reads.
	ErrLogicFormat = logic.ErrFormat
)

// A Solution is one way to compute a problem. It is opaque and comparable, and
// its String method gives a short name such as "tiled m=64 n=64 k=16".
type Solution = solution.Solution

func backendFor(t hipgo.Target) kernel.Backend {
	if t.IsGPU() {
		return gpu.Backend{}
	}
	return cpu.Backend{}
}

func packerFor(t hipgo.Target) nest.Packer {
	return func(b tensor.Layout) (int, int) { return backendFor(t).Panel(t, b) }
}

// candidates checks p, and lists its solutions with the model's choice first.
func candidates(t hipgo.Target, p problem.Problem) (nest.Form, []Solution, error) {
	backend := backendFor(t)
	f, err := nest.Of(p, packerFor(t))
	if err != nil {
		return nil, nil, err
	}
	if f.Args().Empty {
		return f, []Solution{solution.New(solution.Params{Kernel: "empty"})}, nil
	}
	var solutions []Solution
	for _, params := range backend.Solutions(t, f) {
		solutions = append(solutions, solution.New(params))
	}
	if len(solutions) == 0 {
		return nil, nil, fmt.Errorf("%w for this %T on %s", ErrNoSolution, p, t.Arch)
	}
	return f, solutions, nil
}

// Solutions lists the ways to compute p on a target, the cost model's choice first.
func Solutions(t hipgo.Target, p problem.Problem) ([]Solution, error) {
	_, solutions, err := candidates(t, p)
	return solutions, err
}

// Build returns the kernel that computes p by one of its [Solutions].
// A nil device means the CPU.
func Build(dev *hipgo.Device, p problem.Problem, s Solution) (*Kernel, error) {
	dev = orHost(dev)
	f, err := solvedBy(dev.Target(), p, s)
	if err != nil {
		return nil, err
	}
	return newKernel(dev, f, s)
}

// solvedBy checks p, and that s is one of its solutions.
func solvedBy(t hipgo.Target, p problem.Problem, s Solution) (nest.Form, error) {
	f, solutions, err := candidates(t, p)
	if err == nil && !slices.Contains(solutions, s) {
		return nil, fmt.Errorf("%w %q for this %T on %s", ErrNoSolution, s, p, t.Arch)
	}
	return f, err
}

// Plan returns the kernel for the solution that [Select] chooses.
// On a GPU that has no compiler, it settles for one whose code is in the
// device's [hipgo.Bundle]. A nil device means the CPU.
func Plan(dev *hipgo.Device, p problem.Problem, opts ...Option) (*Kernel, error) {
	dev, p = orHost(dev), relaxed(p, opts)
	f, solutions, err := candidates(dev.Target(), p)
	if err != nil {
		return nil, err
	}
	option := merge(opts)
	if observe := option.Observer(); observe != nil {
		observe(p)
	}
	k, err := newKernel(dev, f, choose(dev.Target(), f, solutions, option.Store()).Solution)
	if errors.Is(err, hipgo.ErrNoCompiler) {
		for _, s := range solutions {
			if other, err := newKernel(dev, f, s); err == nil {
				return other, nil
			}
		}
	}
	return k, err
}

func orHost(dev *hipgo.Device) *hipgo.Device {
	if dev == nil {
		return hipgo.Host()
	}
	return dev
}

// growable keeps callers from comparing a struct, so that it can gain a slice in a later release.
type growable [0]func()
