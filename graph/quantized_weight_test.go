package graph_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile"
	"github.com/shale-go/shale/tensile/tensor"
)

// A fourBit is a matrix of levels with blocks along its rows. Each operator's form of it is compared with its plain floats.
type fourBit struct {
	sketch
	rows, width, block int
	levels, zeros      []uint8 // zeros may be nil, for 8
	scales             []float32
}

func (s sketch) fourBit(rows, width, block int, symmetric bool) fourBit {
	m := fourBit{sketch: s, rows: rows, width: width, block: block}
	for range rows * width {
		m.levels = append(m.levels, uint8(s.random.IntN(16)))
	}
	for range rows * m.blocks() {
		if m.scales = append(m.scales, float32(s.random.IntN(9)-4)/8); !symmetric {
			m.zeros = append(m.zeros, uint8(s.random.IntN(16)))
		}
	}
	return m
}

func (m fourBit) blocks() int { return (m.width + m.block - 1) / m.block }

func (m fourBit) plain() graph.Ref {
	var floats []float32
	for i, level := range m.levels {
		block, zero := i/m.width*m.blocks()+i%m.width/m.block, uint8(8)
		if m.zeros != nil {
			zero = m.zeros[block]
		}
		floats = append(floats, (float32(level)-float32(zero))*m.scales[block])
	}
	return m.Constant(tensor.From(floats, m.rows, m.width))
}

// paired puts two numbers in a byte, in rows padded to a length.
func (m fourBit) paired(numbers []uint8, padded int) graph.Ref {
	if numbers == nil {
		return graph.Ref{}
	}
	width, row := len(numbers)/m.rows, (padded+1)/2
	bytes := make([]uint8, m.rows*row)
	for i, x := range numbers {
		bytes[i/width*row+i%width/2] |= x << (i % width % 2 * 4)
	}
	return m.Constant(tensor.From(bytes, m.rows, row))
}

func (m fourBit) matMulNBits(x graph.Ref) graph.Ref {
	return m.Op("com.microsoft.MatMulNBits", graph.Attrs{"K": m.width, "N": m.rows, "block_size": m.block},
		x, m.paired(m.levels, m.blocks()*m.block), m.Constant(tensor.From(m.scales)), m.paired(m.zeros, m.blocks()))
}

// operands returns the levels, scales and zero points as DequantizeLinear takes them.
func (m fourBit) operands(t *testing.T, perm ...int) []graph.Ref {
	constant := func(dtype tensor.DType, x tensor.Tensor) graph.Ref {
		x = x.Reshape(m.rows, x.Len()/m.rows).Permute(perm...)
		dense := tensor.New(dtype, x.Shape()...)
		if err := tensile.Copy(nil, dense, x); err != nil {
			t.Fatal(err)
		}
		return m.Constant(dense)
	}
	scales := constant(tensor.Float32, tensor.From(m.scales))
	if m.zeros != nil {
		return []graph.Ref{constant(tensor.Uint4, tensor.From(m.levels)), scales, constant(tensor.Uint4, tensor.From(m.zeros))}
	}
	var signed []int8
	for _, level := range m.levels {
		signed = append(signed, int8(level)-8)
	}
	return []graph.Ref{constant(tensor.Int4, tensor.From(signed)), scales}
}

func (m fourBit) dequantized(t *testing.T, perm ...int) graph.Ref {
	return m.Op("DequantizeLinear", graph.Attrs{"axis": slices.Index(perm, 1), "block_size": m.block}, m.operands(t, perm...)...)
}

func TestFourBitWeightsStayPacked(t *testing.T) {
	t.Parallel()
	onEachKind(t, func(t *testing.T, dev *hipgo.Device) {
		for _, c := range []struct {
			width, block int
			symmetric    bool
			opts         []graph.Option
		}{{70, 32, true, nil}, {45, 16, false, nil}, {64, 64, true, []graph.Option{graph.WithPrecision(graph.Float16)}}} {
			if testing.Short() && dev.Target().IsGPU() && c.symmetric {
				continue
			}
			t.Run(fmt.Sprint(c.width, "-", c.block), func(t *testing.T) {
				got, want := newSketch(), newSketch()
				m, plain := got.fourBit(37, c.width, c.block, c.symmetric), want.fourBit(37, c.width, c.block, c.symmetric).plain()
				x, ids := got.floats("x", -1, c.width), got.Input("ids", tensor.Int64, 2, 2)
				table := m.dequantized(t, 0, 1)
				p := mustCompile(t, got.gives(
					m.matMulNBits(x),
					got.op("MatMul", x, m.dequantized(t, 1, 0)),
					got.Op("Gemm", graph.Attrs{"transB": 1}, x, table),
					got.op("Gather", table, ids),
					got.Op("com.microsoft.GatherBlockQuantized", graph.Attrs{"block_size": c.block}, slices.Insert(m.operands(t, 0, 1), 1, ids)...),
				), dev, c.opts...)
				y, rows := want.op("MatMul", want.floats("x", -1, c.width), want.transpose(plain, 1, 0)), want.op("Gather", plain, want.Input("ids", tensor.Int64, 2, 2))
				reference := mustCompile(t, want.gives(y, y, y, rows, rows), hipgo.Host())
				for _, count := range []int{1, 40} {
					in := graph.Values{"x": wholeNumbers(count, c.width), "ids": tensor.From([]int64{36, 0, -2, 5}, 2, 2)}
					wantAlike(t, mustRun(t, p, in), mustRun(t, reference, in), 0)
					wantNoFloatWeights(t, p, in, m)
				}
			})
		}
	})
}

func wholeNumbers(shape ...int) tensor.Tensor {
	x := make([]float32, shape[0]*shape[1])
	for i := range x {
		x[i] = float32(i*i%3 - i%2)
	}
	return tensor.From(x, shape...)
}

func wantNoFloatWeights(t *testing.T, p *graph.Program, in graph.Values, m fourBit) {
	t.Helper()
	timings, err := p.Profile(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	for _, timing := range timings {
		for _, l := range timing.Inputs {
			if l.Len() == len(m.levels) && l.DType().Bits() > 4 {
				t.Errorf("the %s of %v reads %v", timing.Kind, timing.Nodes, l)
			}
		}
	}
}

// Kernels take neither blocks of 4, nor blocks along N, and a Map needs the floats.
func TestFourBitWeightsServeAnyReader(t *testing.T) {
	t.Parallel()
	var outputs [2]graph.Values
	for i := range outputs {
		s := newSketch()
		short, long, one := s.fourBit(21, 24, 4, false), s.fourBit(24, 40, 16, true), s.fourBit(21, 24, 24, false)
		w := []graph.Ref{s.transpose(short.plain(), 1, 0), long.plain(), s.transpose(one.plain(), 1, 0)}
		ids := s.ints(3, 20)
		rows := s.op("Gather", one.plain(), ids)
		if i == 1 {
			byColumn := one.operands(t, 1, 0)
			w = []graph.Ref{
				short.dequantized(t, 1, 0), long.dequantized(t, 0, 1),
				s.op("DequantizeLinear", byColumn[0], s.reshape(byColumn[1], -1), s.reshape(byColumn[2], -1)),
			}
			rows = s.Op("com.microsoft.GatherBlockQuantized", graph.Attrs{"block_size": 24},
				one.paired(one.levels, 24), ids, s.Constant(tensor.From(one.scales, 21, 1)), one.paired(one.zeros, 1))
		}
		x := s.floats("x", 2, 24)
		b := s.gives(s.op("MatMul", x, w[0]), s.op("MatMul", x, w[1]), s.op("MatMul", x, w[2]), s.op("Abs", w[1]), rows)
		outputs[i] = mustRun(t, mustCompile(t, b, hipgo.Host()), graph.Values{"x": wholeNumbers(2, 24)})
	}
	wantAlike(t, outputs[1], outputs[0], 0)
}
