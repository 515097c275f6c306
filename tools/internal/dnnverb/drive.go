package dnnverb

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

// drive runs a verb's steps once, verifies and times them, and prints a row for each.
func (c *commonFlags) drive(out io.Writer, p precision, setUp func(*session) error) error {
	if c.iterations < 1 {
		return cli.Usagef("-i %d: want 1 or more", c.iterations)
	}
	dev, err := c.device.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	s, err := newSession(dev, p)
	if err != nil {
		return err
	}
	defer s.rig.Close()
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
	if !s.ok(setUp(s)) {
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

// time returns the mean time of a call: by the host's clock, or on the device with the calls back to back.
func (s *session) time(st step, iterations int, wall bool) (time.Duration, error) {
	if !wall {
		elapsed, err := s.rig.Time(1, iterations, st.run)
		return elapsed / time.Duration(iterations), err
	}
	s.ok(cmp.Or(st.run(), s.h.Sync()))
	start := time.Now()
	for i := 0; i < iterations && s.err == nil; i++ {
		s.ok(cmp.Or(st.run(), s.h.Sync()))
	}
	return time.Since(start) / time.Duration(iterations), s.err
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
