package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"time"
)

// A trial is how one solution or solver did.
type trial struct {
	name string
	time time.Duration
	err  error
}

// A tuneReport prints results as they come.
type tuneReport struct {
	out, errs            io.Writer
	done, total          int // in this stage
	tuned, known, failed int
	logGains             float64
}

// begin starts a stage, in which add is called so many times.
func (r *tuneReport) begin(total int, what string) {
	r.done, r.total = 0, total
	fmt.Fprintln(r.out, total, what)
}

// add reports one subject, whose choice was earlier. Its trials have the fastest
// first, and there are none if the answer was known.
func (r *tuneReport) add(subject, earlier string, trials []trial, err error) {
	r.done++
	fmt.Fprintf(r.out, "[%*d/%d]", len(strconv.Itoa(r.total)), r.done, r.total)
	switch {
	case err != nil:
		fmt.Fprintf(r.out, "%21s  %s\n", "failed", subject)
		r.fail(subject, err)
		return
	case len(trials) == 0:
		r.known++
		fmt.Fprintf(r.out, "%21s  %s → %s\n", "known", subject, earlier)
		return
	}
	best, gain := trials[0], 1.0
	for _, t := range trials {
		if t.name == earlier && t.err == nil {
			gain = float64(t.time) / float64(best.time)
		}
	}
	r.tuned, r.logGains = r.tuned+1, r.logGains+math.Log(gain)
	fmt.Fprintf(r.out, "%11.2f µs  %.2f×  %s → %s\n", 1000*milliseconds(best.time), gain, subject, best.name)
	for _, t := range trials {
		if t.err != nil {
			r.fail(subject+": "+t.name, t.err)
		}
	}
}

func (r *tuneReport) fail(what string, err error) {
	r.failed++
	fmt.Fprintf(r.errs, "shale: %s: %v\n", what, err)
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
