package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tools/internal/cli"
)

type readFlags struct {
	shapes shapeFlags
	output string
	print  func(io.Writer, *listing) // nil for --binary
}

// A listing is what there is to show of a model.
type listing struct {
	*graph.Model
	inputs []graph.Port
	nodes  []graph.Node
}

func readVerb() *cobra.Command {
	f := readFlags{print: printSummary}
	cmd := &cobra.Command{
		Use:     "read MODEL",
		Short:   "Show a model: a summary, its nodes, or a drawing",
		Example: "  shale read model.onnx --graphviz | dot -Tsvg > model.svg",
		Args:    oneModel,
		RunE:    f.run,
	}
	flags := cmd.Flags()
	f.shapes.register(flags)
	flags.StringVarP(&f.output, "output", "o", "", "write to `FILE`")
	registerChoice(flags, "text", "list every weight and node", func() { f.print = printText })
	registerChoice(flags, "graphviz", "draw the nodes, in Graphviz's language", func() { f.print = printGraphviz })
	registerChoice(flags, "binary", "save it as compile does, with no kernels", func() { f.print = nil })
	return cmd
}

func paramsVerb() *cobra.Command {
	f := readFlags{print: func(w io.Writer, l *listing) {
		for _, port := range l.inputs {
			fmt.Fprintln(w, printable(port.String()))
		}
	}}
	cmd := &cobra.Command{Use: "params MODEL", Short: "List a model's inputs", Example: "  shale params model.onnx", Args: oneModel, RunE: f.run}
	f.shapes.register(cmd.Flags())
	return cmd
}

func (f *readFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.print == nil && f.output == "" {
		return cli.Usagef("--binary needs -o FILE")
	}
	var l listing
	if l.Model, err = f.shapes.limits.load(args[0]); err != nil {
		return err
	}
	if err := checkOutput(f.output, args[0], l.Model); err != nil {
		return err
	}
	if l.inputs, err = f.shapes.ports(l.Model); err != nil {
		return err
	}
	if f.print == nil {
		_, err := graph.Save(cmd.Context(), f.output, l.Model, graph.SaveConfig{Target: hipgo.Host().Target()}, shapeOptions(l.Model, l.inputs)...)
		return err
	}
	l.nodes = l.Nodes()
	var text bytes.Buffer
	f.print(&text, &l)
	return emit(cmd.OutOrStdout(), f.output, text.Bytes())
}

func printSummary(out io.Writer, l *listing) {
	w := newTable(out)
	defer w.Flush()
	printPorts(w, "input\t", l.inputs)
	printPorts(w, "output\t", l.Outputs())
	opsets := l.Opsets()
	fmt.Fprintf(w, "opsets\t%s\n", join(slices.Sorted(maps.Keys(opsets)), ", ", func(domain string) string {
		return fmt.Sprint(printable(cmp.Or(domain, "ai.onnx")), " ", opsets[domain])
	}))

	weights, elements := l.Weights(), 0
	for _, weight := range weights {
		count := 1
		for _, dim := range weight.Shape {
			count *= dim.Size
		}
		elements += count
	}
	fmt.Fprintf(w, "weights\t%d, with %d elements\n", len(weights), elements)
	if saved := l.Saved(); saved != nil {
		fmt.Fprintf(w, "saved by\tshale %s\n", printable(saved.Version))
		printSaved(w, saved)
	}

	counts := map[string]int{}
	for _, node := range l.nodes {
		counts[node.Op]++
	}
	fmt.Fprintf(w, "nodes\t%d\n\n", len(l.nodes))
	commonestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }
	for _, op := range slices.SortedFunc(maps.Keys(counts), commonestFirst) {
		fmt.Fprintf(w, "%6d  %s\n", counts[op], printable(op))
	}
}

func printPorts(w io.Writer, prefix string, ports []graph.Port) {
	for _, port := range ports {
		fmt.Fprintln(w, prefix+printable(port.String()))
	}
}

func printText(w io.Writer, l *listing) {
	names := func(values []string) string {
		return join(values, ", ", func(name string) string { return cmp.Or(printable(name), "_") })
	}
	printPorts(w, "input ", l.inputs)
	printPorts(w, "weight ", l.Weights())
	for _, n := range l.nodes {
		attributes := escapeControls(strings.Join(slices.Concat([]string{""}, n.Attributes), " "))
		fmt.Fprintf(w, "%s = %s(%s)%s  # %s\n", names(n.Outputs), printable(n.Op), names(n.Inputs), attributes, printable(n.Name))
	}
	printPorts(w, "output ", l.Outputs())
}
