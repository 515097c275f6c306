// Bandwidth times dnn's memory-bound primitives beside a plain copy, and its fused
// plans beside their separate calls.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"text/tabwriter"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
)

type settings struct {
	device                     string
	threads, rounds, megabytes int
	half                       bool
	only                       *regexp.Regexp
}

func main() {
	log.SetFlags(0)
	s := settings{only: regexp.MustCompile("")}
	flag.StringVar(&s.device, "device", "auto", "auto, cpu, gpu or gpu:N")
	flag.IntVar(&s.threads, "threads", 1, "threads on the CPU")
	flag.IntVar(&s.rounds, "rounds", 5, "turns that each side takes")
	flag.IntVar(&s.megabytes, "megabytes", 0, "the size of a tensor, which should be well past the last cache (default: 128, or 512 on a GPU)")
	flag.BoolVar(&s.half, "fp16", false, "use float16, not float32")
	flag.TextVar(s.only, "only", s.only, "run the rows whose names match this `regexp`")
	if flag.Parse(); min(s.threads, s.rounds) < 1 || s.megabytes < 0 {
		log.Fatal("-threads, -rounds and -megabytes must be 1 or more")
	}
	if err := s.run(); err != nil {
		log.Fatal(err)
	}
}

func (s *settings) run() error {
	dev, err := hipgo.Open(s.device, hipgo.WithThreads(s.threads))
	if err != nil {
		return err
	}
	defer dev.Close()
	megabytes, dtype := 128, tensor.Float32
	if dev.Target().IsGPU() {
		megabytes = 512
	}
	if s.half {
		dtype = tensor.Float16
	}
	r := newRig(dev, dtype, cmp.Or(s.megabytes, megabytes)<<20, s.rounds)
	defer r.h.Close()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	workloads := slices.DeleteFunc(r.workloads(), func(w workload) bool { return !s.only.MatchString(w.name) })
	calls := []func() error{r.copy}
	for _, w := range workloads {
		calls = append(calls, w.run)
	}
	seconds := r.race(calls...)
	copyRate := 2 * float64(r.bytes) / seconds[0] / 1e9
	fmt.Fprintf(table, "%v, %v, tensors of %d MB, copied at %.1f GB/s\n", dev, dtype, r.bytes>>20, copyRate)
	fmt.Fprintln(table, "primitive\tms\tGB/s\tshare\twith the second read")
	for i, w := range workloads {
		own := seconds[1+i]
		rate := float64(w.bytes) / own / 1e9
		fmt.Fprintf(table, "%s\t%.3f\t%.1f\t%.0f%%", w.name, 1e3*own, rate, 100*rate/copyRate)
		if w.reread > 0 {
			fmt.Fprintf(table, "\t%.0f%%", 100*float64(w.bytes+w.reread)/own/1e9/copyRate)
		}
		fmt.Fprintln(table)
	}

	fmt.Fprintln(table, "\nchain\tfused ms\tseparate ms\tspeed")
	for _, c := range r.chains() {
		if s.only.MatchString(c.name) {
			seconds := r.race(c.fused, c.separate)
			fused, separate := seconds[0], seconds[1]
			r.compare(c)
			fmt.Fprintf(table, "%s\t%.3f\t%.3f\t%.2f×\n", c.name, 1e3*fused, 1e3*separate, separate/fused)
		}
	}
	return r.err
}
