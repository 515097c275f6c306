package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shale-go/shale/tools/internal/cli"
)

// migraphx-driver's command lines work here. This file has what they need of the parser.

// wordFlags take several words, as in --input-dim @ids 1 77.
var wordFlags = []string{"--input-dim", "--dim-param", "--fill0", "--fill1"}

// spreadWords repeats such a flag for each of its words. They end at the next flag, or at a model's file.
func spreadWords(args []string) []string {
	var spread []string
	open := ""
	for i, arg := range args {
		switch {
		case arg == "--":
			return append(spread, args[i:]...)
		case open != "" && args[i-1] == open: // the flag's own value
		case open != "" && isWord(open, arg):
			spread = append(spread, open)
		case slices.Contains(wordFlags, arg):
			open = arg
		default:
			open = ""
		}
		spread = append(spread, arg)
	}
	return spread
}

func isWord(flag, arg string) bool {
	if strings.HasPrefix(flag, "--fill") {
		return !strings.HasPrefix(arg, "-") && !isModelFile(arg)
	}
	return strings.HasPrefix(arg, "@") || strings.HasPrefix(arg, "{") || isSize(arg)
}

func isModelFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() || err != nil && strings.HasSuffix(path, ".onnx")
}

// registerFormat adds --onnx, which changes nothing: a file's content says what it is.
func registerFormat(flags *pflag.FlagSet) {
	flags.Bool("onnx", false, "changes nothing: migraphx-driver needs it")
}

// registerChoice adds a boolean flag that does something, so that of several the last counts.
func registerChoice(flags *pflag.FlagSet, name, usage string, choose func()) {
	flags.BoolFunc(name, usage, func(value string) error {
		if value != "true" {
			return cli.Usagef("it takes no value")
		}
		choose()
		return nil
	})
}

// speaksDriver reports whether the command line is migraphx-driver's, whose run seeds its inputs.
func speaksDriver(cmd *cobra.Command) bool {
	own := []string{"onnx", "gpu", "cpu", "ref", "batch", "input-dim", "dim-param", "fill0", "fill1"}
	return slices.ContainsFunc(own, cmd.Flags().Changed) && !slices.ContainsFunc([]string{"input", "input-dir"}, cmd.Flags().Changed)
}
