package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
)

// A comparison runs a model as the flags say, and again unoptimised on the portable kernels.
type comparison struct {
	*verifyFlags
	*job
	reference *hipgo.Device
	nodes     []graph.Node
}

// A difference is a value that is not the reference's.
type difference struct {
	value string
	error
}

func (f *verifyFlags) verifyModel(ctx context.Context, out io.Writer, path string) (err error) {
	c := comparison{verifyFlags: f}
	if c.job, err = f.prepare(ctx, path, true); err != nil {
		return err
	}
	defer c.device.Close()
	if c.reference, err = hipgo.Open("cpu", hipgo.WithMaxISA("portable"), hipgo.WithThreads(f.threads)); err != nil {
		return err
	}
	defer c.reference.Close()
	c.nodes = c.model.Nodes()
	done := working("comparing with the reference")
	worst, err := c.check(ctx)
	done()
	if _, differs := errors.AsType[difference](err); differs {
		fmt.Fprintf(out, "FAIL  %s\n0 passed, 1 failed\n", path)
	} else if err == nil {
		fmt.Fprintf(out, "ok    %s  (worst error %.1e of the largest output)\n1 passed, 0 failed\n", path, worst)
	}
	return c.explain(err)
}

func (c *comparison) check(ctx context.Context) (worst float64, err error) {
	if c.eachNode {
		if _, err := c.compareAll(ctx, outputsOf(c.nodes)); err != nil {
			return 0, c.blame(err)
		}
	}
	worst, err = c.compareAll(ctx, nil)
	if d, differs := errors.AsType[difference](err); differs {
		return 0, fmt.Errorf("output %q: %w\n%w", d.value, err, c.bisect(ctx, err))
	}
	return worst, err
}

// bisect cuts the model short, to find the node with which it starts to differ.
// Asking for all the values at once would prevent the fusion that may be at fault.
func (c *comparison) bisect(ctx context.Context, whole error) error {
	earliest := whole
	sort.Search(len(c.nodes), func(last int) bool {
		_, err := c.compareAll(ctx, c.crossing(last+1))
		if err != nil {
			earliest = err
		}
		return err != nil
	})
	return c.blame(earliest)
}

// crossing lists the values that the first n nodes compute for the rest, or for the caller.
func (c *comparison) crossing(n int) []string {
	needed := map[string]bool{}
	for _, node := range c.nodes[n:] {
		for _, name := range node.Inputs {
			needed[name] = true
		}
	}
	for _, port := range c.model.Outputs() {
		needed[port.Name] = true
	}
	for _, name := range c.nodes[n-1].Outputs {
		needed[name] = true // so that the list is never empty
	}
	return slices.DeleteFunc(outputsOf(c.nodes[:n]), func(name string) bool { return !needed[name] })
}

func outputsOf(nodes []graph.Node) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Outputs...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (c *comparison) blame(err error) error {
	d, differs := errors.AsType[difference](err)
	i := slices.IndexFunc(c.nodes, func(n graph.Node) bool { return slices.Contains(n.Outputs, d.value) })
	if !differs || i < 0 {
		return err
	}
	return fmt.Errorf("the first node that differs is %q (%s), in %q: %w", c.nodes[i].Name, printable(c.nodes[i].Op), d.value, err)
}

// compareAll compares the values of some names, in order, or with none the model's outputs.
func (c *comparison) compareAll(ctx context.Context, names []string) (worst float64, err error) {
	var cut []graph.Option
	if names != nil {
		cut = append(cut, graph.WithOutputs(names...))
	}
	program, err := c.compileJob(c.job, cut...)
	if err != nil {
		return 0, err
	}
	got, err := program.Run(ctx, c.inputs)
	if err = errors.Join(err, program.Close()); err != nil {
		return 0, err
	}
	plain := []graph.Option{graph.WithDevice(c.reference), graph.WithoutOptimization()}
	if program, err = graph.Compile(c.model, slices.Concat(plain, rankOptions(c.model, c.inputs), c.shapes, cut)...); err != nil {
		return 0, err
	}
	want, err := program.Run(ctx, c.inputs)
	if err = errors.Join(err, program.Close()); err != nil {
		return 0, err
	}
	for _, port := range program.Outputs() {
		relative, err := compareValues(got[port.Name], want[port.Name], c.toleranceFor(c.model))
		if err != nil {
			return 0, difference{port.Name, err}
		}
		worst = max(worst, relative)
	}
	return worst, nil
}
