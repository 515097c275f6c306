package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tools/internal/cli"
)

type kernelsFlags struct {
	subjectFlags
	arch     string
	source   bool
	solution int
}

func kernelsVerb() *cobra.Command {
	var f kernelsFlags
	cmd := &cobra.Command{
		Use:   "kernels {MODEL | PROBLEM | --problems FILE}",
		Short: "Show the solutions of some problems, the choice and why, or a GPU kernel's source",
		Long:  "Show the solutions of some problems, the choice and why, or a GPU kernel's source.\n\n" + problemsHelp,
		Example: `  shale kernels resnet50.onnx
  shale kernels gemm type=float16 m=512 n=512 k=512 --arch gfx942 --source`,
		RunE: f.run,
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.arch, "arch", "", "choose for a typical device of `ARCH`, such as gfx942, sm_90a or avx2, with no card")
	cmd.Flags().BoolVar(&f.source, "source", false, "print the HIP source of each choice")
	cmd.Flags().IntVar(&f.solution, "solution", 0, "print the HIP source of the solution numbered `N`")
	cmd.MarkFlagsMutuallyExclusive("arch", "device")
	cmd.MarkFlagsMutuallyExclusive("arch", "threads")
	return cmd
}

func (f *kernelsFlags) run(cmd *cobra.Command, args []string) error {
	if f.arch != "" {
		f.device = "cpu"
	}
	dev, err := f.openDevice()
	if err != nil {
		return err
	}
	defer dev.Close()
	target := dev.Target()
	if f.arch != "" {
		if target, err = hipgo.TargetFor(f.arch); err != nil {
			return cli.Usage(err)
		}
	}
	numbered := cmd.Flags().Changed("solution")
	sources := f.source || numbered
	if sources && !target.IsGPU() {
		return cli.Usagef("kernels for %s have no source: name a GPU with --arch or --device", target.Arch)
	}
	work, err := f.gather(cmd.Context(), dev, args)
	if err != nil {
		return err
	}
	if f.arch == "" && !sources {
		convolutions, err := work.distinctConvolutions(dev, f.option())
		if err != nil {
			return err
		}
		for _, c := range convolutions {
			printSolvers(cmd.OutOrStdout(), c)
		}
	}
	subjects, err := work.subjects(target, f.option())
	if err != nil {
		return err
	}
	for _, s := range subjects {
		if numbered {
			if f.solution < 1 || f.solution > len(s.solutions) {
				return cli.Usagef("--solution %d: want 1 to %d for %s", f.solution, len(s.solutions), s.Subject)
			}
			s.Solution = s.solutions[f.solution-1]
		}
		if !sources {
			printChoice(cmd.OutOrStdout(), target, s)
		} else if err := printSources(cmd.OutOrStdout(), target, s); err != nil {
			return err
		}
	}
	return nil
}

func printCandidate(w io.Writer, i int, name string, chosen bool) {
	mark := ' '
	if chosen {
		mark = '*'
	}
	fmt.Fprintf(w, "%c %2d  %s\n", mark, i+1, name)
}

func printSolvers(w io.Writer, c convolution) {
	fmt.Fprintln(w, c.name)
	for i, solver := range c.solvers {
		printCandidate(w, i, solver.Name, solver.Name == c.choice.Name)
	}
	reason := tensile.ByPrediction
	if c.choice.Stored {
		reason = tensile.ByStore
	}
	fmt.Fprintf(w, "  why: %s\n\n", reason)
}

func printChoice(w io.Writer, target hipgo.Target, s subject) {
	fmt.Fprintf(w, "%s on %s\n", s.Subject, target.Arch)
	for i, solution := range s.solutions {
		printCandidate(w, i, solution.String(), solution == s.Solution)
	}
	fmt.Fprintf(w, "  why: %s\n", s.Reason)
	if s.Key != "" {
		fmt.Fprintf(w, "      %s\n", s.Key)
		for result := range strings.SplitSeq(s.Value, "; ") {
			fmt.Fprintf(w, "        %s\n", printable(result))
		}
	}
	fmt.Fprintln(w)
}

func printSources(w io.Writer, target hipgo.Target, s subject) error {
	sources, err := tensile.Sources(target, s.problem, s.Solution)
	for i, source := range sources {
		fmt.Fprintf(w, "// %s on %s\n// %v, kernel %d of %d\n\n%s\n", s.Subject, target.Arch, s.Solution, i+1, len(sources), source)
	}
	return err
}
