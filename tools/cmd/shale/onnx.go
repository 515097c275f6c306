package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/tools/internal/cli"
)

func onnxVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "onnx --list",
		Short:   "List the ONNX operators that shale has",
		Example: "  shale onnx --list | grep Conv",
		Args:    cobra.NoArgs,
	}
	list := cmd.Flags().BoolP("list", "l", false, "print each operator's name on a line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !*list {
			return cli.Usagef("want --list")
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), strings.Join(graph.Operators(), "\n"))
		return err
	}
	return cmd
}
