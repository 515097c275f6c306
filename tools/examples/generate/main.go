// Generate continues a text with GPT-2, and prints each token as it is chosen.
//
//	go run ./tools/examples/generate "The best thing about Go is"
//
// The first run downloads the weights, about 550 MB, from huggingface.co.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tools/examples/internal/hub"
)

// The files of a model, in its folder and on the hub alike.
const (
	configFile     = "config.json"
	vocabularyFile = "vocab.json"
	mergesFile     = "merges.txt"
	weightsFile    = "model.safetensors"
)

type options struct {
	model, onnx, device string
	tokens              int
	temperature         float64
	seed                uint64
}

func main() {
	var o options
	flag.StringVar(&o.model, "model", "openai-community/gpt2", "a GPT-2's name on huggingface.co, or a folder with its files")
	flag.StringVar(&o.onnx, "onnx", "", "run this export of it, or saved program, in place of "+weightsFile)
	flag.StringVar(&o.device, "device", "auto", "auto, cpu, gpu or gpu:N")
	flag.IntVar(&o.tokens, "n", 60, "the most tokens to add")
	flag.Float64Var(&o.temperature, "temperature", 0.8, "how freely to choose; 0 takes the likeliest token")
	flag.Uint64Var(&o.seed, "seed", 1, "another seed gives another text")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: generate [flags] PROMPT")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 || o.tokens < 1 || !(o.temperature >= 0) {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := generate(ctx, os.Stdout, o, flag.Arg(0)); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func generate(ctx context.Context, w io.Writer, o options, prompt string) error {
	g, err := load(ctx, o)
	if err != nil {
		return err
	}
	dev, err := hipgo.Open(o.device, hipgo.WithBundle(g.model.Bundle()))
	if err != nil {
		return err
	}
	defer dev.Close()
	return g.write(ctx, w, dev, prompt)
}

type generator struct {
	options
	config config
	words  *tokeniser
	model  *graph.Model
}

func load(ctx context.Context, o options) (*generator, error) {
	files := []string{configFile, vocabularyFile, mergesFile}
	if o.onnx == "" {
		files = append(files, weightsFile)
	}
	folder, err := hub.Locate(ctx, o.model, files...)
	if err != nil {
		return nil, err
	}
	g := &generator{options: o}
	if g.config, err = readConfig(folder); err != nil {
		return nil, err
	}
	if g.words, err = readTokeniser(folder); err != nil {
		return nil, err
	}
	g.model, err = loadModel(folder, o.onnx, g.config)
	return g, err
}

func (g *generator) write(ctx context.Context, w io.Writer, dev *hipgo.Device, prompt string) error {
	ids, err := g.words.encode(prompt)
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		ids = []int64{g.config.End} // which also starts a text
	}
	if g.tokens > g.config.Positions-len(ids) {
		return fmt.Errorf("the prompt has %d tokens and -n is %d, but the model takes %d in all", len(ids), g.tokens, g.config.Positions)
	}
	program, err := graph.Compile(g.model, graph.WithDevice(dev))
	if err != nil {
		return err
	}
	defer program.Close()
	d, err := newDecoder(program, g.config, len(ids)+g.tokens)
	if err != nil {
		return err
	}
	defer d.close()

	random := rand.New(rand.NewPCG(g.seed, 0))
	fmt.Fprint(w, prompt)
	defer fmt.Fprintln(w)
	for range g.tokens {
		logits, err := d.step(ctx, ids)
		if err != nil {
			return err
		}
		next := sample(random, logits, g.temperature)
		if next == g.config.End {
			break
		}
		fmt.Fprint(w, g.words.texts[next])
		ids = []int64{next}
	}
	return nil
}
