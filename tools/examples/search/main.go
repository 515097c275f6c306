// Search ranks the lines of a text file by how close they are in meaning to a
// query, with the sentence encoder MiniLM.
//
//	go run ./tools/examples/search "how do I bake bread?" notes.txt
//
// The first run downloads the model, about 90 MB, from huggingface.co.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tools/examples/internal/hub"
)

type options struct {
	model, device string
	top           int
}

func main() {
	var o options
	flag.StringVar(&o.model, "model", "Xenova/all-MiniLM-L6-v2",
		"a folder that holds "+modelFile+" and "+vocabularyFile+", or a name on huggingface.co")
	flag.StringVar(&o.device, "device", "auto", "auto, cpu, gpu or gpu:N")
	flag.IntVar(&o.top, "top", 5, "how many lines to print")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: search [flags] QUERY FILE")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 2 || o.top < 1 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := search(ctx, os.Stdout, o, flag.Arg(0), flag.Arg(1)); err != nil {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(1)
	}
}

func search(ctx context.Context, w io.Writer, o options, query, path string) error {
	lines, err := readLines(path)
	if err != nil {
		return err
	}
	dev, err := hipgo.Open(o.device)
	if err != nil {
		return err
	}
	defer dev.Close()
	folder, err := hub.Locate(ctx, o.model, vocabularyFile, modelFile)
	if err != nil {
		return err
	}
	enc, err := newEncoder(folder, dev)
	if err != nil {
		return err
	}
	defer enc.program.Close()

	matches, err := rank(ctx, enc, query, lines)
	if err != nil {
		return err
	}
	if len(matches) == 0 {
		return fmt.Errorf("%s holds no text", path)
	}
	for _, m := range matches[:min(o.top, len(matches))] {
		fmt.Fprintf(w, "%.3f  %d: %s\n", m.score, m.line+1, strings.TrimSpace(lines[m.line]))
	}
	return nil
}

// readLines reads UTF-8, or UTF-16 with a byte order mark, with any line ending.
func readLines(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.String(unicode.BOMOverride(encoding.UTF8Validator), string(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w: save the file as UTF-8", path, err)
	}
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n"), nil
}
