package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tools/internal/cli"
)

// limitFlags bound what a model may ask for.
type limitFlags struct{ graph.Limits }

func (f *limitFlags) register(flags *pflag.FlagSet) {
	flags.Var((*count)(&f.Nodes), "max-nodes", "refuse a model of more than `N` nodes (default 1048576)")
	flags.Var((*count)(&f.Nesting), "max-nesting", "refuse subgraphs and functions that nest more than `N` deep (default 32)")
	flags.Var((*count)(&f.Rank), "max-rank", "refuse a tensor of more than `N` axes (default 8, the most)")
	flags.Var((*count)(&f.Memory), "max-memory", "refuse weights, or a run, of more than `BYTES`, as in 512M or 4G (default: the device's memory)")
}

func (f *limitFlags) load(path string) (*graph.Model, error) {
	model, err := graph.Load(path, graph.WithLimits(f.Limits))
	switch {
	case errors.Is(err, hipgo.ErrInvalid):
		return nil, cli.Usage(err)
	case errors.Is(err, graph.ErrLimit):
		return nil, fmt.Errorf("%w\nThe flags --max-nodes and --max-nesting set these limits", err)
	}
	return model, err
}

// A count is a flag of 1 or more, which is 0 if it is not given. K, M and G are powers of 1024.
type count int

func (c *count) Type() string   { return "int" }
func (c *count) String() string { return strconv.Itoa(int(*c)) }

func (c *count) Set(text string) error {
	shift := 0
	for i, unit := range []string{"K", "M", "G"} {
		if digits, ok := strings.CutSuffix(text, unit); ok {
			text, shift = digits, 10*(i+1)
			break
		}
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > math.MaxInt>>shift {
		return errors.New("want 1 or more")
	}
	*c = count(n << shift)
	return nil
}
