//go:build onednn

// Conv times each distinct layer of ResNet-50 and MobileNetV2 beside oneDNN, in three directions.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/shale-go/shale/dnn"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
)

type settings struct {
	batch, threads, rounds int
	find, exact            bool
	networks               string
	only                   *regexp.Regexp
}

func main() {
	log.SetFlags(0)
	s := settings{only: regexp.MustCompile("")}
	flag.IntVar(&s.batch, "batch", 1, "images in a batch")
	flag.IntVar(&s.threads, "threads", 1, "threads for each library")
	flag.IntVar(&s.rounds, "rounds", 5, "turns that each library takes")
	flag.BoolVar(&s.find, "find", false, "also measure every solver, and compare the default with the best")
	flag.BoolVar(&s.exact, "exact", false, "rule out Winograd and FFT")
	flag.StringVar(&s.networks, "networks", "resnet50,mobilenetv2", "these, or assorted")
	flag.TextVar(s.only, "only", s.only, "run the rows whose network, direction and layer match this `regexp`")
	if flag.Parse(); min(s.batch, s.threads, s.rounds) < 1 {
		log.Fatal("-batch, -threads and -rounds must be 1 or more")
	}
	if err := s.run(); err != nil {
		log.Fatal(err)
	}
}

// A mean is a geometric one.
type mean struct{ logs, count float64 }

func (m *mean) add(x float64) { m.logs, m.count = m.logs+math.Log(x), m.count+1 }
func (m mean) String() string { return fmt.Sprintf("%.2f×", math.Exp(m.logs/m.count)) }

func (s *settings) run() error {
	dev, err := hipgo.Open("cpu", hipgo.WithThreads(s.threads))
	if err != nil {
		return err
	}
	defer dev.Close()
	h, err := tensile.NewHandle(dev)
	if err != nil {
		return err
	}
	defer h.Close()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "%v, float32, batch %d\nlayer\tsolver\tµs\tGFLOP/s\toneDNN µs\tspeed\toneDNN's kernel\n", dev, s.batch)
	var all, regret mean
	var summary string
	for network := range strings.SplitSeq(s.networks, ",") {
		if networks[network] == nil {
			return fmt.Errorf("there is no network %q", network)
		}
		for direction := range dnn.ConvBackwardBias {
			var speed mean
			layers := networks[network]()
			for i, l := range layers {
				name := fmt.Sprint(network, " ", direction, " ", l)
				if slices.Index(layers, l) < i || !s.only.MatchString(name) {
					continue
				}
				r, err := (&testCase{layer: l, settings: s, direction: direction}).compare(h)
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				fmt.Fprintf(table, "%s\t%s\n", name, r.row(&regret))
				speed.add(r.speed())
				all.add(r.speed())
			}
			if speed.count > 0 {
				summary += fmt.Sprintf("%s %v\t%v\n", network, direction, speed)
			}
		}
	}
	fmt.Fprintf(table, "\ngeometric mean of the speed over oneDNN's\n%sall\t%v\n", summary, all)
	if s.find {
		fmt.Fprintf(table, "the default solver's time over the best's\t%v\n", regret)
	}
	return nil
}

func (r *result) speed() float64 { return r.theirs.Seconds() / r.ours.Seconds() }

// row also notes how far behind the best solver the default one is.
func (r *result) row(regret *mean) string {
	text := fmt.Sprintf("%s\t%.0f\t%.0f\t%.0f\t%.2f×\t%s", r.solver, 1e6*r.ours.Seconds(), r.flops/1e9/r.ours.Seconds(), 1e6*r.theirs.Seconds(), r.speed(), r.peer)
	for i, s := range r.ranking {
		if s.Name == r.solver {
			regret.add(s.Time.Seconds() / r.ranking[0].Time.Seconds())
		}
		if i < 3 {
			text += fmt.Sprintf("\t%s %.0f", s.Name, 1e6*s.Time.Seconds())
		}
	}
	return text
}
