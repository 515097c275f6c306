// Decode times a language model as it writes tokens one by one, each with a longer
// cache than the last. The model has the inputs and outputs of Hugging Face's exports.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
)

type settings struct {
	device         string
	tokens, rounds int
	half, json     bool
}

// A report has the times of whole texts. The first includes loading the model and compiling its kernels.
type report struct {
	Device string  `json:"device"`
	First  float64 `json:"first_ms"`
	Median float64 `json:"median_ms"`
	Min    float64 `json:"min_ms"`
	Tokens []int64 `json:"tokens"`
}

func main() {
	log.SetFlags(0)
	var s settings
	flag.StringVar(&s.device, "device", "auto", "auto, cpu, gpu or gpu:N")
	flag.IntVar(&s.tokens, "tokens", 128, "tokens to write, from an empty cache and token 0")
	flag.IntVar(&s.rounds, "rounds", 5, "texts to time, after one that warms up")
	flag.BoolVar(&s.half, "fp16", false, "compute in float16")
	flag.BoolVar(&s.json, "json", false, "print one JSON object, with the tokens")
	if flag.Parse(); flag.NArg() != 1 || min(s.tokens, s.rounds) < 1 {
		log.Fatal("usage: decode [flags] MODEL.onnx; -tokens and -rounds must be 1 or more")
	}
	r, err := s.measure(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	if !s.json {
		fmt.Printf("%s: %d tokens in %.1f ms (%.3f ms each); least %.1f ms; from the file %.0f ms\n",
			r.Device, s.tokens, r.Median, r.Median/float64(s.tokens), r.Min, r.First)
	} else if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
		log.Fatal(err)
	}
}

func (s *settings) measure(path string) (*report, error) {
	start := time.Now()
	dev, err := hipgo.Open(s.device)
	if err != nil {
		return nil, err
	}
	defer dev.Close()
	model, err := graph.Load(path)
	if err != nil {
		return nil, err
	}
	opts := []graph.Option{graph.WithDevice(dev)}
	if s.half {
		opts = append(opts, graph.WithPrecision(graph.Float16))
	}
	program, err := graph.Compile(model, opts...)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	w, err := newWriter(program, s.tokens)
	if err != nil {
		return nil, err
	}

	r := &report{Device: dev.String()}
	var times []float64
	for round := range 1 + s.rounds {
		tokens, err := w.write()
		if err != nil {
			return nil, err
		}
		times, start = append(times, time.Since(start).Seconds()*1e3), time.Now()
		if round > 0 && !slices.Equal(tokens, r.Tokens) {
			return nil, fmt.Errorf("one round wrote %v, and the next %v", r.Tokens, tokens)
		}
		r.Tokens = tokens
	}
	slices.Sort(times[1:])
	r.First, r.Min, r.Median = times[0], times[1], times[1+s.rounds/2]
	return r, nil
}
