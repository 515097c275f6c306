package main

import (
	"fmt"
	"io"
	"strings"
)

// printGraphviz numbers its vertices, so that a model's names appear only in labels.
// A weight is a line in the box of each node that reads it.
func printGraphviz(w io.Writer, l *listing) {
	vertices, makers := 0, map[string]int{}
	vertex := func(shape string, lines []string, reads ...string) int {
		vertices++
		fmt.Fprintf(w, "  v%d [shape=%s, label=\"%s\"];\n", vertices, shape, join(lines, `\n`, labelText))
		for _, name := range reads {
			if maker, ok := makers[name]; ok && name != "" {
				fmt.Fprintf(w, "  v%d -> v%d;\n", maker, vertices)
			}
		}
		return vertices
	}
	weights := map[string]string{}
	for _, weight := range l.Weights() {
		weights[weight.Name] = weight.String()
	}

	fmt.Fprintln(w, "digraph model {")
	for _, port := range l.inputs {
		makers[port.Name] = vertex("ellipse", []string{port.String()})
	}
	for _, node := range l.nodes {
		lines := []string{node.Op, node.Name}
		for _, name := range node.Inputs {
			if weight, ok := weights[name]; ok {
				lines = append(lines, weight)
			}
		}
		made := vertex("box", lines, node.Inputs...)
		for _, name := range node.Outputs {
			makers[name] = made
		}
	}
	for _, port := range l.Outputs() {
		vertex("ellipse", []string{port.String()}, port.Name)
	}
	fmt.Fprintln(w, "}")
}

// Graphviz reads backslashes and HTML's entities in a label.
var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func labelText(text string) string { return labelEscapes.Replace(escapeControls(text)) }
