package main

import (
	"io"
	"os"
	"path/filepath"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tools/internal/cli"
)

// checkOutput keeps an output from replacing the model at path, or its external data.
func checkOutput(output, path string, model *graph.Model) error {
	to, err := os.Stat(output)
	isAt := func(name string) bool {
		from, fromErr := os.Stat(name)
		return err == nil && fromErr == nil && os.SameFile(to, from)
	}
	if isAt(path) {
		return cli.Usagef("writing %s would replace the model; name another file", output)
	}
	for _, name := range model.ExternalDataFiles() {
		if isAt(filepath.Join(filepath.Dir(path), name)) {
			return cli.Usagef("writing %s would replace the model's weights; name another file", output)
		}
	}
	return nil
}

// emit writes text to the file of -o, or else to out.
func emit(out io.Writer, path string, text []byte) error {
	if path != "" {
		return os.WriteFile(path, text, 0o666)
	}
	_, err := out.Write(text)
	return err
}
