package onnx

import (
	"slices"
	"strings"

	"github.com/shale-go/shale/graph/internal/ir"
	"github.com/shale-go/shale/graph/internal/sym"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// A term is a tensor with a label for each axis. The axes of an ellipsis are
// labelled by digits, which end with 9.
type term struct {
	*ir.Value
	labels string
}

const ellipsisLabels = "0123456789"

// maxTerms is NumPy's limit. Choosing the order of the products takes cubic time.
const maxTerms = 64

// einsum multiplies its terms two at a time, each time the pair whose product has the fewest axes.
func einsum(n *node) *ir.Value {
	if n.SameType(n.all()...); len(n.inputs) > maxTerms {
		n.unsupported("%d terms; the limit is %d", len(n.inputs), maxTerms)
	}
	terms, output := n.parseEinsum(first(n.need("equation").Strings))
	for i, t := range terms {
		terms[i] = n.diagonals(t)
	}
	needed := func(except ...int) string {
		labels := output
		for i, t := range terms {
			if !slices.Contains(except, i) {
				labels += t.labels
			}
		}
		return labels
	}
	for len(terms) > 1 {
		best, fewest := 1, len(ellipsisLabels)*len(ellipsisLabels)
		for i := 1; i < len(terms); i++ {
			if axes := len(among(needed(0, i), terms[0].labels+terms[i].labels)); axes < fewest {
				best, fewest = i, axes
			}
		}
		terms[0] = n.contract(terms[0], terms[best], needed(0, best))
		terms = slices.Delete(terms, best, best+1)
	}
	return n.arranged(n.summed(terms[0], output), output)
}

// among returns, once each, those labels that are in set.
func among(set, labels string) string {
	var kept []rune
	for _, label := range labels {
		if strings.ContainsRune(set, label) && !slices.Contains(kept, label) {
			kept = append(kept, label)
		}
	}
	return string(kept)
}

// outside returns those labels that are not in set.
func outside(set, labels string) string {
	return string(slices.DeleteFunc([]rune(labels), func(label rune) bool { return strings.ContainsRune(set, label) }))
}

func (n *node) parseEinsum(equation string) (terms []term, output string) {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	expand := func(text string, ellipsis int) string {
		if outside(letters, strings.Replace(text, "...", "", 1)) != "" {
			n.invalid("its equation %q has the term %q, which is not letters and one ellipsis", equation, text)
		}
		return strings.Replace(text, "...", ellipsisLabels[len(ellipsisLabels)-ellipsis:], 1)
	}
	left, right, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	texts, all := strings.Split(left, ","), ""
	if len(texts) != len(n.inputs) {
		n.invalid("its equation %q has %d terms for %d inputs", equation, len(texts), len(n.inputs))
	}
	for i, text := range texts {
		labels := expand(text, max(n.in(i).Rank()-len(expand(text, 0)), 0))
		terms, all = append(terms, term{n.exactly(i, len(labels)), labels}), all+labels
	}
	if !explicit {
		right = "..."
		for _, letter := range strings.Split(letters, "") {
			if strings.Count(all, letter) == 1 {
				right += letter
			}
		}
	}
	if output = expand(right, len(among(all, ellipsisLabels))); among(all, output) != output {
		n.invalid("the output of its equation %q repeats a label, or has one that no input has", equation)
	}
	return terms, output
}

// diagonals leaves one axis for each label.
func (n *node) diagonals(t term) term {
	for i := len(t.labels) - 1; i > 0; i-- {
		if twin := strings.IndexByte(t.labels, t.labels[i]); twin < i {
			length := n.Same(t.Shape[twin], t.Shape[i], "axes of one label have lengths %v and %v")
			square := n.mergeAxes(n.MoveAxis(t.Value, i, twin+1), twin, twin+2)
			t = term{n.Slice(square, twin, sym.Zero, length, sym.Add(length, sym.One)), t.labels[:i] + t.labels[i+1:]}
		}
	}
	return t
}

func (t term) axes(labels string) []int {
	axes := make([]int, len(labels))
	for i := range axes {
		axes[i] = strings.IndexByte(t.labels, labels[i])
	}
	return axes
}

func (t term) lengths(labels string) []sym.Dim { return ir.Pick(t.Shape, t.axes(labels)) }

func (n *node) arranged(t term, labels string) *ir.Value {
	return n.Transpose(t.Value, t.axes(labels)...)
}

// summed adds up the axes whose labels are not needed.
func (n *node) summed(t term, needed string) term {
	kept, shape := among(needed, t.labels), t.Shape
	if kept == t.labels {
		return t
	}
	for _, axis := range t.axes(outside(needed, t.labels)) {
		shape = ir.With(shape, axis, sym.One)
	}
	return term{n.Reshape(n.Reduce(problem.Sum, t.Value, shape), t.lengths(kept)...), kept}
}

// contract is one batched product of matrices.
func (n *node) contract(x, y term, needed string) term {
	x, y = n.summed(x, needed+y.labels), n.summed(y, needed+x.labels)
	shared, rows, columns := among(y.labels, x.labels), outside(y.labels, x.labels), outside(x.labels, y.labels)
	batch, inner := among(needed, shared), outside(needed, shared)
	if len(batch)+2 > tensor.MaxRank {
		n.unsupported("a product with %d batch axes", len(batch))
	}
	depth := n.BroadcastShape(x.lengths(inner), y.lengths(inner))
	matrices := func(t term, own string) *ir.Value { // [batch…, own, inner]
		v := n.Broadcast(n.arranged(t, batch+own+inner), append(t.lengths(batch+own), depth...)...)
		return n.Reshape(v, append(t.lengths(batch), sym.Product(t.lengths(own)...), sym.Product(depth...))...)
	}
	product := n.MatMul(matrices(x, rows), n.MoveAxis(matrices(y, columns), len(batch), len(batch)+1))
	shape := slices.Concat(product.Shape[:len(batch)], x.lengths(rows), y.lengths(columns))
	return term{n.Reshape(product, shape...), batch + rows + columns}
}
