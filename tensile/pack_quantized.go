package tensile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/problem"
	"github.com/shale-go/shale/tensile/tensor"
)

// Quantized is a matrix of 4-bit levels in host memory, as [problem.Quantization] describes it.
type Quantized struct {
	_ growable
	// Levels is [K, N].
	Levels tensor.Tensor
	// Scales and Zeros are broadcast to [⌈K/Block⌉, N]. Zeros may be the zero Tensor.
	Scales, Zeros tensor.Tensor
	Block         int
}

// PackQuantized is like [Pack]. On the device a level takes half a byte.
func PackQuantized(h *Handle, b Quantized) (*Packed, error) {
	if err := b.Levels.Err(); err != nil {
		return nil, fmt.Errorf("the levels: %w", err)
	}
	dev, quantization := h.Device(), problem.Quantization{Block: b.Block, Scale: b.Scales.DType(), Zero: b.Zeros.DType()}
	q, err := nest.QuantizedAs(b.Levels.Layout, quantization, packerFor(dev.Target()))
	if err != nil {
		return nil, err
	}
	w := quantizedWriter{Quantized: q, k: b.Levels.Dim(0), n: b.Levels.Dim(1)}
	w.levels, err = hostMatrixOf("the levels", b.Levels, w.k, w.n)
	if err == nil {
		w.scales, err = hostMatrixOf("the scales", b.Scales, q.Blocks, w.n)
	}
	if err == nil && q.Zero != 0 {
		w.zeros, err = hostMatrixOf("the zero points", b.Zeros, q.Blocks, w.n)
	}
	if err != nil {
		return nil, err
	}
	buffer, err := dev.Alloc(q.Panels * q.PanelBytes())
	if err != nil {
		return nil, err
	}
	if err := w.writeTo(h, buffer.Span()); err != nil {
		return nil, errors.Join(err, buffer.Close())
	}
	layout := tensor.Dense(b.Levels.DType(), w.k, w.n)
	return &Packed{from: nest.PackedAs{Layout: layout, Panel: q.Width, Depth: nest.WordLevels, Quantization: quantization}, buffer: buffer}, nil
}

// Quantization returns the QuantizedB of the Contractions that take p. It is zero unless p comes from [PackQuantized].
func (p *Packed) Quantization() problem.Quantization { return p.from.Quantization }

// A hostMatrix has its offsets and strides in bytes.
type hostMatrix struct {
	bytes                  []byte
	size, origin, row, col int
}

func hostMatrixOf(name string, t tensor.Tensor, rows, cols int) (m hostMatrix, err error) {
	if t = t.Broadcast(rows, cols); t.Err() != nil {
		return m, fmt.Errorf("%s: %w", name, t.Err())
	}
	if m.bytes, err = t.Span().Bytes(); err != nil {
		return m, fmt.Errorf("%s: %w", name, err)
	}
	m.size = t.DType().Size()
	m.origin, m.row, m.col = t.Origin()*m.size, t.Stride(0)*m.size, t.Stride(1)*m.size
	return m, nil
}

func (m *hostMatrix) at(row, col int) int { return m.origin + row*m.row + col*m.col }

// copyRow copies count elements of a row, from a column on.
func (m *hostMatrix) copyRow(to []byte, row, col, count int) {
	for i := 0; i < count && m.size > 0; i++ {
		copy(to[i*m.size:], m.bytes[m.at(row, col+i):][:m.size])
	}
}

// A quantizedWriter lays a matrix out as nest.Quantized says. It is a hipgo.Job, with a task for each panel.
type quantizedWriter struct {
	*nest.Quantized
	k, n                  int
	levels, scales, zeros hostMatrix
	out                   []byte
}

func (w *quantizedWriter) writeTo(h *Handle, to hipgo.Span) (err error) {
	scope := h.Enter()
	defer scope.Exit()
	h = scope.Handle()
	if !h.device.Target().IsGPU() {
		if w.out, err = to.Bytes(); err != nil {
			return err
		}
		return h.Stream().Parallel(w.Panels, w)
	}
	staged := make([]byte, to.Len())
	if err := w.writeTo(nil, hipgo.SpanOf(staged)); err != nil {
		return err
	}
	return h.Stream().Copy(to, hipgo.SpanOf(staged))
}

func (w *quantizedWriter) Do(panel, _ int) {
	first := panel * w.Width
	count := min(w.Width, w.n-first)
	for block := range w.Blocks {
		out := w.out[panel*w.PanelBytes()+block*w.BlockBytes():][:w.BlockBytes()]
		clear(out)
		w.scales.copyRow(out, block, first, count)
		w.zeros.copyRow(out[w.ZerosAt():], block, first, count)
		out = out[w.WordsAt():]
		for k := block * w.Block(); len(out) > 0 && k < w.k; k, out = k+nest.WordLevels, out[w.RowBytes():] {
			w.writeWords(out[:4*count], w.levels.at(k, first), min(w.k-k, nest.WordLevels))
		}
	}
}

// writeWords fills out with words of so many levels, the first of which is at the given offset.
func (w *quantizedWriter) writeWords(out []byte, at, levels int) {
	bytes, row, col := w.levels.bytes, w.levels.row, w.levels.col
	bias := uint32(w.Bias) * 0x11111111 >> (nest.LevelBits * (nest.WordLevels - levels))
	for ; len(out) > 0; out, at = out[4:], at+col {
		var x uint64
		if row == 1 && levels == nest.WordLevels {
			x = binary.LittleEndian.Uint64(bytes[at:])
		} else {
			for i := levels - 1; i >= 0; i-- {
				x = x<<8 | uint64(bytes[at+i*row])
			}
		}
		x &= 0x0f0f0f0f0f0f0f0f
		x = (x | x>>4) & 0x00ff00ff00ff00ff
		x = (x | x>>8) & 0x0000ffff0000ffff
		binary.LittleEndian.PutUint32(out, uint32(x|x>>16)^bias)
	}
}
