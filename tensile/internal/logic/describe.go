package logic

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
)

// KeyOf returns the key of a problem on a target.
func KeyOf(t hipgo.Target, f nest.Form) Key {
	w := wordsFor(t)
	var sizes Sizes
	switch f := f.(type) {
	case *nest.Contraction:
		sizes = w.contraction(f)
	case *nest.Window:
		sizes = w.window(f)
	case *nest.Attention:
		sizes = w.attention(f)
	case *nest.Reduce:
		sizes = w.reduce(f)
	case *nest.Map:
		sizes = w.pointwise("map", &f.Signature, f.Axes)
	case *nest.Gather:
		sizes = w.pointwise("gather", &f.Signature, f.Axes)
	default:
		sizes = w.opaque(f)
	}
	return Key{string(w), sizes}
}

func (w *words) contraction(f *nest.Contraction) Sizes {
	sizes := Sizes{batch: nest.Count(f.Batch), rows: f.M.Size, columns: f.N.Size, depth: f.K.Size}
	w.kind("contraction", &f.Signature, nest.A)
	if b := f.Operands[nest.B].DType; b != f.Operands[nest.A].DType {
		w.add("b=", b.String())
	}
	a := matrixOf(&f.M, &f.K, nest.A)
	if p := f.Patches; p != nil {
		last := p.Slides[len(p.Slides)-1]
		a = matrix{last.In, p.Channels, last.InStride, p.ChannelStride}
		sizes.slide(p.Slides)
		w.add("patches")
	}
	w.matrix("a", a, f.Operands[nest.A])
	if f.Panel == 0 {
		w.matrix("b", matrixOf(&f.K, &f.N, nest.B), f.Operands[nest.B])
	}
	w.matrix("c", matrixOf(&f.M, &f.N, nest.C), f.Operands[nest.C])
	w.flag("packed", f.Panel != 0)
	w.flag("tf32", f.TF32)
	w.flag("paired", f.Paired)
	w.flag("quantized", f.Quantized != nil)
	return sizes
}

func (w *words) window(f *nest.Window) Sizes {
	sizes := Sizes{batch: f.Batch.Size, rows: nest.Count(f.Positions), columns: f.Channels.Size}
	sizes.slide(f.Slides)
	w.kind("window", &f.Signature, nest.WindowX)
	w.add("op=", strconv.Itoa(int(f.Op)))
	last := f.Slides[len(f.Slides)-1]
	w.matrix("x", matrix{last.In, f.Channels.Size, last.InStride, f.Channels.Strides[nest.WindowX]}, f.Operands[nest.WindowX])
	w.matrix("y", matrixOf(&f.Positions[len(f.Positions)-1], &f.Channels, nest.WindowY), f.Operands[nest.WindowY])
	return sizes
}

func (w *words) attention(f *nest.Attention) Sizes {
	w.kind("attention", &f.Signature, nest.AttentionK)
	w.flag("causal", f.Causal)
	w.matrix("k", matrixOf(&f.Keys, &f.Depth, nest.AttentionK), f.Operands[nest.AttentionK])
	return Sizes{batch: nest.Count(f.Batch), rows: f.Queries.Size, columns: f.Keys.Size, depth: max(f.Depth.Size, f.Values.Size)}
}

func (w *words) reduce(f *nest.Reduce) Sizes {
	in := f.LargestInput()
	w.kind("reduce", &f.Signature, in)
	w.number("passes", len(f.Passes))
	w.flag("totals", f.Totals > 0)
	w.flag("whole-rows", !f.PerRow[0])
	w.matrix("x", matrixOf(&f.Outer[len(f.Outer)-1], &f.Inner[len(f.Inner)-1], in), f.Operands[in])
	return Sizes{rows: nest.Count(f.Outer), depth: nest.Count(f.Inner)}
}

func (w *words) pointwise(name string, s *nest.Signature, axes []nest.Axis) Sizes {
	last := len(axes) - 1
	w.kind(name, s, s.LargestInput())
	w.number("operands", len(s.Operands))
	w.number("axes", len(axes))
	return Sizes{batch: nest.Count(axes[:max(last-1, 0)]), rows: nest.Count(axes[max(last-1, 0):last]), columns: axes[last].Size}
}

// opaque describes any form by its operands alone, so a new kind of problem can be
// tuned at once. A case of its own in KeyOf would let nearby sizes share entries.
func (w *words) opaque(f nest.Form) Sizes {
	s := f.Args()
	w.kind(strings.ToLower(reflect.TypeOf(f).Elem().Name()), s, s.LargestInput())
	var lengths []string
	for _, op := range s.Operands {
		if op.Source == problem.Memory {
			lengths = append(lengths, strconv.Itoa(op.Extent/op.DType.Size()))
		}
	}
	w.add("operands=", strings.Join(lengths, ","))
	return Sizes{}
}

// kind adds the problem's name, the type of its main input and, if it differs, the output's.
func (w *words) kind(name string, s *nest.Signature, input int) {
	in, out := s.Operands[input].DType, s.Operands[0].DType
	w.add(name)
	w.add("type=", in.String())
	if out != in {
		w.add("out=", out.String())
	}
}

func (s *Sizes) slide(slides []nest.Slide) {
	s[taps], s[step] = 1, 1
	for _, slide := range slides {
		s[taps] *= slide.Taps
		s[step] *= slide.Stride
	}
}

// A matrix is two axes of an operand.
type matrix struct{ rows, columns, rowStride, columnStride int }

func matrixOf(rows, columns *nest.Axis, operand int) matrix {
	return matrix{rows.Size, columns.Size, rows.Strides[operand], columns.Strides[operand]}
}

// matrix adds how m differs from a row-major matrix that wide loads can read.
func (w *words) matrix(name string, m matrix, op nest.Operand) {
	const wideBytes = 16
	abs := func(x int) int { return max(x, -x) }
	if m.rows > 1 && m.columns > 1 && abs(m.rowStride) < abs(m.columnStride) {
		w.add(name, "-transposed")
		m = matrix{m.columns, m.rows, m.columnStride, m.rowStride}
	}
	whole := func(elements int) bool { return elements*op.DType.Size()%wideBytes == 0 }
	if !whole(m.columns) || m.columns > 1 && m.columnStride != 1 || m.rows > 1 && !whole(m.rowStride) {
		w.add(name, "-unaligned")
	}
}
