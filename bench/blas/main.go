// Blas times shale's BLAS beside gonum, OpenBLAS, BLIS and MKL, and gonum's
// factorisations with and without the adapter. It checks every result.
//
//	go run ./bench/blas -libraries DIR -threads 1
//
// The peers are loaded at run time, and one that is missing is left out.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

var (
	folder  = flag.String("libraries", "", "the folder of the peers' shared libraries (default: where the system's loader looks)")
	threads = flag.Int("threads", 1, "threads for every library")
	rounds  = flag.Int("rounds", 4, "turns that each library takes; the best counts")
	turn    = flag.Duration("turn", 20*time.Millisecond, "the least time that a turn spends on each case")
	only    = flag.String("run", "", "a regular expression that picks cases")
	skip    = flag.String("skip", "^$", "a regular expression that leaves out cases and libraries")
)

// A library gives the ways that it has to repeat a case, or none.
type library struct {
	name string
	ways func(c *benchCase) []func(times int)
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	picks, err := regexp.Compile(*only)
	skips, skipErr := regexp.Compile(*skip)
	if err = errors.Join(err, skipErr); err != nil || *threads < 1 || *rounds < 1 {
		log.Fatal("want regular expressions for -run and -skip, and positive -threads and -rounds: ", err)
	}
	runtime.GOMAXPROCS(*threads)
	unwanted := func(name string) bool { return !picks.MatchString(name) || skips.MatchString(name) }
	libraries := slices.DeleteFunc(append([]library{shaleLibrary, gonumLibrary}, openPeers(*folder, *threads)...), func(l library) bool {
		return l.name != "shale" && skips.MatchString(l.name)
	})
	if cases := slices.DeleteFunc(allCases(), func(c *benchCase) bool { return unwanted(c.String()) }); len(cases) > 0 {
		// Short turns keep a machine's slow spells from falling on one library. But with
		// threads a turn covers all the cases, since idle threads go on spinning after it.
		together := 1
		if *threads > 1 {
			together = len(cases)
		}
		var seconds [][]float64
		for some := range slices.Chunk(cases, together) {
			seconds = append(seconds, measure(some, libraries)...)
		}
		report(cases, libraries, seconds)
	}
	reportAdapter(unwanted)
}

// measure returns the seconds that each case takes in each library. The libraries take turns at all the cases.
func measure(cases []*benchCase, libraries []library) [][]float64 {
	const spinning = 250 * time.Millisecond
	best := make([][]float64, len(cases))
	for i := range best {
		best[i] = slices.Repeat([]float64{math.Inf(1)}, len(libraries))
	}
	for round := range *rounds {
		for j, l := range libraries {
			for i, c := range cases {
				for _, run := range l.ways(c) {
					c.data.reset(c)
					once := timed(run, 1)
					if round == 0 && !c.data.isRight(c) {
						log.Fatalf("%v: %s is WRONG", c, l.name)
					}
					if round == 0 && once < 10*turn.Seconds() { // it may have been spent loading or generating code
						once = timed(run, 1)
					}
					best[i][j] = min(best[i][j], fastest(run, once))
				}
			}
			if *threads > 1 {
				time.Sleep(spinning)
			}
		}
	}
	return best
}

func timed(run func(times int), times int) float64 {
	start := time.Now()
	run(times)
	return time.Since(start).Seconds() / float64(times)
}

// fastest spends a turn on batches of runs, and returns the seconds for one run in the best batch.
func fastest(run func(times int), once float64) float64 {
	const batches = 8
	best := once
	for spent := once; spent < turn.Seconds(); {
		times := int(turn.Seconds()/batches/best) + 1
		each := timed(run, times)
		best, spent = min(best, each), spent+each*float64(times)
	}
	return best
}

func report(cases []*benchCase, libraries []library, seconds [][]float64) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer w.Flush()
	fmt.Fprintf(w, "GFLOP/s, threads: %d\t", *threads)
	for _, l := range libraries {
		fmt.Fprint(w, l.name, "\t")
	}
	fmt.Fprintln(w, "shale/fastest\t")
	ratios := make([]float64, len(cases))
	for i, c := range cases {
		fmt.Fprint(w, c, "\t")
		for _, s := range seconds[i] {
			if math.IsInf(s, 0) {
				fmt.Fprint(w, "-\t")
			} else {
				fmt.Fprintf(w, "%.1f\t", c.flops()/s/1e9)
			}
		}
		ratios[i] = slices.Min(append(seconds[i][1:], math.Inf(1))) / seconds[i][0]
		fmt.Fprintf(w, "%.2f\t\n", ratios[i])
	}
	fmt.Fprint(w, "\nshale/fastest\tcases\tgeometric mean\tunder 0.8\tworst\t\n")
	for _, group := range groups {
		summarize(w, group, cases, ratios)
	}
}

// summarize writes a row for the cases whose groups start with a prefix.
func summarize(w io.Writer, prefix string, cases []*benchCase, ratios []float64) {
	count, slow, logs, worst := 0, 0, 0.0, -1
	for i, c := range cases {
		if !strings.HasPrefix(c.group, prefix) {
			continue
		}
		if count, logs = count+1, logs+math.Log(ratios[i]); ratios[i] < 0.8 {
			slow++
		}
		if worst < 0 || ratios[i] < ratios[worst] {
			worst = i
		}
	}
	if count > 0 {
		fmt.Fprintf(w, "%s\t%d\t%.2f\t%d\t%.2f\t  %v\n", cmp.Or(prefix, "all"), count, math.Exp(logs/float64(count)), slow, ratios[worst], cases[worst])
	}
}
