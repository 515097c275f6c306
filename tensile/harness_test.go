package tensile_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/problem"
)

// The kernels are judged by plain loops that share no code with them. Each
// problem has a table of cases, and -run 'TestMap/CASE/DEVICE' picks one.

// A testCase is a problem, and the oracle that deals its arguments and works out its answer.
type testCase struct {
	name    string
	problem problem.Problem
	work    int // roughly how many operations it takes
	oracle  func(*trial)
}

// Past this much work a case runs on several counts of threads, and not on the simulator.
const (
	largePointwise = 100_000
	largeProduct   = 30 * largePointwise
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func simulated(dev *hipgo.Device) bool { return dev.Target().Features.Has(hipgo.Simulated) }

func newHandle(t testing.TB, dev *hipgo.Device) *tensile.Handle {
	t.Helper()
	h, err := tensile.NewHandle(dev)
	must(t, err)
	t.Cleanup(func() { must(t, h.Close()) })
	return h
}

var onlySmall = flag.Bool("small", false, "leave out the large cases, for an emulated processor")

// shortTurn reports whether dev takes a test of this name. Under -short the names
// are dealt into hands, of which each of the simulator's two warp widths takes one.
func shortTurn(dev *hipgo.Device, name string, hands uint32) bool {
	if !testing.Short() || !simulated(dev) {
		return true
	}
	return crc32.ChecksumIEEE([]byte(name))>>7%hands == uint32(dev.Target().WarpSize/64)
}

// A sampler chooses solutions for one device. It takes all of them, except on a
// GPU under -short, where compiling takes the time: there, any kernel not yet met, and
// the default one, which the simulator runs for a third of the cases.
type sampler struct {
	dev *hipgo.Device
	met map[string]bool
}

func (s sampler) choose(c testCase) ([]tensile.Solution, error) {
	solutions, err := tensile.Solutions(s.dev.Target(), c.problem)
	if err != nil || !s.dev.Target().IsGPU() || !testing.Short() {
		return solutions, err
	}
	var chosen []tensile.Solution
	for i, solution := range solutions {
		kernel, _, _ := strings.Cut(solution.String(), " ")
		if !s.met[kernel] || i == 0 && shortTurn(s.dev, c.name, 6) {
			s.met[kernel], chosen = true, append(chosen, solution)
		}
	}
	return chosen, nil
}

// An assignment is what one device runs of a case.
type assignment struct {
	name      string
	dev       *hipgo.Device
	solutions []tensile.Solution
	err       error
}

func (s sampler) assign(t *testing.T, c testCase, large bool) []assignment {
	if large && simulated(s.dev) {
		return nil
	}
	if !large || s.dev.Target().IsGPU() {
		solutions, err := s.choose(c)
		if err == nil && len(solutions) == 0 {
			return nil
		}
		return []assignment{{hiptest.Name(s.dev), s.dev, solutions, err}}
	}
	var list []assignment
	counts := []int{1, 2, 7}
	if testing.Short() { // a seeded one of them
		counts = counts[crc32.ChecksumIEEE([]byte(c.name+hiptest.Name(s.dev)))%3:][:1]
	}
	for _, threads := range counts {
		dev, err := hipgo.Open("cpu", hipgo.WithMaxISA(s.dev.Target().Arch), hipgo.WithThreads(threads))
		must(t, err)
		t.Cleanup(func() { must(t, dev.Close()) })
		solutions, err := tensile.Solutions(dev.Target(), c.problem)
		list = append(list, assignment{fmt.Sprintf("%s-threads%d", hiptest.Name(dev), threads), dev, solutions, err})
	}
	return list
}

func runCases(t *testing.T, cases []testCase, large int) {
	t.Parallel()
	var samplers []sampler
	for _, dev := range hiptest.Devices(t) {
		samplers = append(samplers, sampler{dev, map[string]bool{}})
	}
	for _, c := range cases {
		// Assigning before -run filters anything keeps a case's solutions the same when it runs alone.
		if *onlySmall && c.work > large {
			continue
		}
		var assignments []assignment
		for _, s := range samplers {
			assignments = append(assignments, s.assign(t, c, c.work > large)...)
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			trials := sync.OnceValue(func() []*trial {
				if testing.Short() && c.work > large {
					return []*trial{c.deal(true)}
				}
				return []*trial{c.deal(true), c.deal(false)}
			})
			for _, a := range assignments {
				t.Run(a.name, func(t *testing.T) { a.run(t, c, trials()) })
			}
		})
	}
}

func (c testCase) deal(whole bool) *trial {
	t := &trial{random: rand.New(rand.NewPCG(1, uint64(crc32.ChecksumIEEE([]byte(c.name))))), whole: whole}
	c.oracle(t)
	return t
}

func (a assignment) run(t *testing.T, c testCase, trials []*trial) {
	must(t, a.err)
	h := newHandle(t, a.dev)
	var loaded []*arguments
	for _, trial := range trials {
		loaded = append(loaded, load(t, h, trial))
	}
	for _, solution := range a.solutions {
		k, err := tensile.Build(a.dev, c.problem, solution)
		must(t, err)
		for _, args := range loaded {
			if err := args.try(t, h, k); err != nil {
				t.Fatalf("solution %q, whole numbers %v: %v\n%+v", solution, args.whole, err, c.problem)
			}
		}
	}
}

// arguments are a trial on a device.
type arguments struct {
	*trial
	spans []hipgo.Span
	args  []tensile.Arg
}

// load puts whole numbers against the guard page after them, which also
// misaligns most bases, and other data against the one before.
func load(t testing.TB, h *tensile.Handle, trial *trial) *arguments {
	guarded := hiptest.GuardedStart
	if trial.whole {
		guarded = hiptest.Guarded
	}
	a := &arguments{trial: trial}
	for _, o := range trial.operands {
		var span hipgo.Span
		var arg tensile.Arg
		switch {
		case o.source != problem.Memory && o.layout.DType().IsComplex():
			arg = tensile.Value(o.value)
		case o.source != problem.Memory:
			arg = tensile.Value(real(o.value))
		case o.inPlace:
			arg = a.args[0]
		default:
			span = guarded(t, h.Device(), len(o.before))
			arg = tensile.Memory(span)
			must(t, h.Stream().Copy(span, hipgo.SpanOf(o.before)))
		}
		if o.pack != nil {
			packed, err := o.pack(h)
			must(t, err)
			t.Cleanup(func() { must(t, packed.Close()) })
			arg = packed.Arg()
		}
		a.spans, a.args = append(a.spans, span), append(a.args, arg)
	}
	return a
}

// try poisons the outputs, runs k, and judges all the memory.
func (a *arguments) try(t testing.TB, h *tensile.Handle, k *tensile.Kernel) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	for i, o := range a.operands {
		if o.want != nil {
			must(t, h.Stream().Copy(a.spans[i], hipgo.SpanOf(o.before)))
		}
	}
	if err := k.Run(h, a.args...); err != nil {
		return err
	}
	if err := h.Sync(); err != nil {
		return err
	}
	for i, o := range a.operands {
		if a.spans[i].Len() == 0 {
			continue
		}
		if err := o.verdict(hiptest.Download[byte](t, h.Stream(), a.spans[i])); err != nil {
			return fmt.Errorf("argument %d: %w", i, err)
		}
	}
	return nil
}

func label(prefix string, sizes ...int) string {
	return prefix + "-" + strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", "x")
}
