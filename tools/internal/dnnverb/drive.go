package dnnverb

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/numbers"
)

// drive runs a verb's steps once, verifies and times them, and prints a row for each.
func (c *commonFlags) drive(out io.Writer, p precision, setUp func(*session) error) error {
	if c.iterations < 1 {
		return usagef("-i %d: want 1 or more", c.iterations)
	}
	dev, err := c.openDevice()
	if err != nil {
		return err
	}
	defer dev.Close()
	s := newSession(dev, p)
	defer s.close()
	results, err := s.start(setUp, c.verify != 0 || c.dump != "")
	if err == nil && c.dump != "" {
		err = s.dump(c.dump, results)
	}
	if err != nil {
		return err
	}
	var worst []float64
	if c.verify != 0 {
		if worst, err = s.verify(setUp, results); err != nil {
			return err
		}
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "%v, %v\n", dev, p.data)
	for _, note := range s.notes {
		fmt.Fprintln(table, note)
	}
	for i, st := range s.steps {
		if st.hidden {
			continue
		}
		fmt.Fprint(table, st.name)
		if c.time != 0 || c.wall != 0 {
			elapsed, err := s.time(st, c.iterations, c.wall != 0)
			if err != nil {
				return err
			}
			fmt.Fprintf(table, "\t%.4f ms\t%s", 1e3*elapsed.Seconds(), st.rate(elapsed))
		}
		if c.verify != 0 {
			fmt.Fprintf(table, "\tverified: error %.2g ≤ %.2g", worst[i], s.tolerance)
		}
		fmt.Fprintln(table)
	}
	return nil
}

// start sets s up and runs each step once. If asked to, it returns what each wrote.
func (s *session) start(setUp func(*session) error, keep bool) ([][]tensor.Tensor, error) {
	if s.err != nil || !s.ok(setUp(s)) {
		return nil, s.err
	}
	results := make([][]tensor.Tensor, len(s.steps))
	for i, st := range s.steps {
		if !s.ok(cmp.Or(st.run(), s.h.Sync())) {
			return nil, s.err
		}
		for _, t := range st.outputs {
			if keep && !st.hidden && t.Err() == nil {
				results[i] = append(results[i], s.download(t))
			}
		}
	}
	return results, s.err
}

// verify compares results with the reference's, and returns the worst error of each step.
func (s *session) verify(setUp func(*session) error, results [][]tensor.Tensor) ([]float64, error) {
	dev, err := hipgo.Open("cpu", hipgo.WithMaxISA("portable"))
	if err != nil {
		return nil, err
	}
	defer dev.Close()
	p := s.precision
	if p.data.IsFloat() {
		p = precisions["fp64"]
	}
	reference := newSession(dev, p)
	defer reference.close()
	reference.subject = s
	expected, err := reference.start(setUp, true)
	if err != nil {
		return nil, fmt.Errorf("the reference: %w", err)
	}
	worst := make([]float64, len(results))
	for i := range results {
		for j, want := range expected[i] {
			size := largest(want)
			if cancelled := reference.steps[i].cancelled; j == 0 && cancelled != nil {
				size = max(size, roundings[s.data.Compute()]*cancelled()/s.tolerance)
			}
			e, err := numbers.Compare(results[i][j], want, numbers.Tolerance{Absolute: s.tolerance * size})
			if err != nil {
				return nil, fmt.Errorf("%s fails to verify: output %d: %w", s.steps[i].name, j, err)
			}
			worst[i] = max(worst[i], e*cmp.Or(largest(want), 1)/cmp.Or(size, 1))
		}
	}
	return worst, nil
}

// roundings are a few units in the last place of each compute type.
var roundings = map[tensor.DType]float64{tensor.Float32: 0x1p-21, tensor.Float64: 0x1p-50}

// largest returns the largest finite magnitude in a result.
func largest(t tensor.Tensor) (magnitude float64) {
	values, _ := tensor.Data[float64](t) // integers are compared exactly
	for _, x := range values {
		if math.Abs(x) > magnitude && !math.IsInf(x, 0) {
			magnitude = math.Abs(x)
		}
	}
	return magnitude
}

// time returns the mean time of a call: by the host's clock, or on the device with the calls back to back.
func (s *session) time(st step, iterations int, wall bool) (time.Duration, error) {
	first, err := s.dev.NewEvent()
	if err != nil {
		return 0, err
	}
	defer first.Close()
	last, err := s.dev.NewEvent()
	if err != nil {
		return 0, err
	}
	defer last.Close()
	if !s.ok(cmp.Or(st.run(), s.h.Sync(), s.h.Stream().Record(first))) {
		return 0, s.err
	}
	start := time.Now()
	for range iterations {
		if s.ok(st.run()) && wall {
			s.ok(s.h.Sync())
		}
	}
	elapsed := time.Since(start)
	if !wall && s.ok(s.h.Stream().Record(last)) {
		elapsed, s.err = last.Since(first)
	}
	return elapsed / time.Duration(iterations), s.err
}

func (st step) rate(elapsed time.Duration) string {
	bytes := 0
	for _, t := range slices.Concat(st.inputs, st.outputs) {
		bytes += t.Len() * t.DType().Size()
	}
	rate := fmt.Sprintf("%.1f GB/s", float64(bytes)/1e9/elapsed.Seconds())
	if st.flops > 0 {
		rate += fmt.Sprintf("\t%.1f GFLOP/s", st.flops/1e9/elapsed.Seconds())
	}
	return rate
}
