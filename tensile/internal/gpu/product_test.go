package gpu

import (
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
	"github.com/shale-go/shale/tensile/internal/kernel"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A rig is a form's operands on a device, filled with random numbers that are
// short enough for a product's sums to be exact.
type rig struct {
	context kernel.Context
	host    [][]byte
	args    []kernel.Arg
}

func newRig(t testing.TB, dev *hipgo.Device, f nest.Form) *rig {
	stream, err := dev.NewStream()
	check(t, err)
	r := &rig{context: kernel.Context{Stream: stream}}
	t.Cleanup(func() { check(t, r.context.Close()) })
	random := rand.New(rand.NewPCG(1, 2))
	for _, op := range f.Args().Operands {
		var choices [256]scalar.Value
		for i := range choices {
			x := float64(int8(i))
			if !op.DType.IsInteger() {
				x /= 128
			}
			choices[i] = scalar.ValueOf(x).Convert(tensor.Float64, op.DType)
		}
		data, size := make([]byte, op.Extent), op.DType.Size()
		period := 65521 * size // a prime, so no stride shares it
		for i := 0; i < min(len(data), period); i += size {
			copy(data[i:], unsafe.Slice((*byte)(unsafe.Pointer(&choices[uint8(random.Uint32())])), size))
		}
		for i := period; i < len(data); i += period {
			copy(data[i:], data[:period])
		}
		r.host, r.args = append(r.host, data), append(r.args, kernel.Arg{Span: r.upload(t, data)})
	}
	return r
}

// upload spares benchmarks the guards, which are slow to check.
func (r *rig) upload(t testing.TB, data []byte) hipgo.Span {
	stream := r.context.Stream
	if _, timed := t.(*testing.B); !timed {
		return hiptest.Upload(t, stream.Device(), data)
	}
	buffer, err := stream.Device().Alloc(len(data))
	check(t, err)
	t.Cleanup(func() { check(t, buffer.Close()) })
	check(t, stream.Copy(buffer.Span(), hipgo.SpanOf(data)))
	return buffer.Span()
}

// run does what tensile's root does around a Runner.
func (r *rig) run(runner kernel.Runner) error {
	defer r.context.Rewind(0)
	return runner.Run(&r.context, append([]kernel.Arg(nil), r.args...))
}

func element(data []byte, t tensor.DType, i int) float64 {
	var v scalar.Value
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&v)), t.Size()), data[i*t.Size():])
	if t.IsComplex() {
		return real(scalar.As[complex128](v.Convert(t, tensor.Complex128)))
	}
	return scalar.As[float64](v.Convert(t, tensor.Float64))
}

// checkProduct runs a product made by gemm, convolution, biased or residual, and compares
// samples of it, the last element among them, with plain loops.
func (r *rig) checkProduct(t testing.TB, f *nest.Contraction, runner kernel.Runner, samples int) {
	t.Helper()
	check(t, r.context.Stream.Fill(r.args[nest.C].Span, 0xff))
	check(t, r.run(runner))
	got := hiptest.Download[byte](t, r.context.Stream, r.args[nest.C].Span)
	random, out := rand.New(rand.NewPCG(3, 4)), f.Operands[nest.C].DType
	batch, m, n := f.Batch[0].Size-1, f.M.Size-1, f.N.Size-1
	for range samples {
		exact := scalar.ValueOf(r.product(f, batch, m, n)).Convert(tensor.Float64, out.Compute()).Convert(out.Compute(), out)
		want := element(unsafe.Slice((*byte)(unsafe.Pointer(&exact)), out.Size()), out, 0)
		at := f.Operands[nest.C].Origin + batch*f.Batch[0].Strides[nest.C] + m*f.M.Strides[nest.C] + n*f.N.Strides[nest.C]
		if got := element(got, out, at); got != want {
			t.Errorf("element (%d, %d, %d) is %v, want %v", batch, m, n, got, want)
			return
		}
		batch, m, n = random.IntN(f.Batch[0].Size), random.IntN(f.M.Size), random.IntN(f.N.Size)
	}
}

func (r *rig) product(f *nest.Contraction, batch, m, n int) float64 {
	value := func(operand, i int) float64 {
		return element(r.host[operand], f.Operands[operand].DType, f.Operands[operand].Origin+i)
	}
	sum, strides := 0.0, &f.Batch[0].Strides
	for k := range f.K.Size {
		if a, inside := offsetInA(f, m, k); inside {
			sum += value(nest.A, batch*strides[nest.A]+a) * value(nest.B, batch*strides[nest.B]+offsetInB(f, n, k))
		}
	}
	for i := f.FirstInput; i < len(f.Operands); i++ {
		sum += value(i, batch*strides[i]+m*f.M.Strides[i]+n*f.N.Strides[i])
	}
	if len(f.Operands) > f.FirstInput {
		sum = max(sum, 0)
	}
	return sum
}

func offsetInB(f *nest.Contraction, n, k int) int {
	if f.Panel == 0 {
		return n*f.N.Strides[nest.B] + k*f.K.Strides[nest.B]
	}
	group := n/f.Panel*ceilDiv(f.K.Size, f.Depth) + k/f.Depth
	return (group*f.Panel+n%f.Panel)*f.Depth + k%f.Depth
}

func offsetInA(f *nest.Contraction, m, k int) (offset int, inside bool) {
	p := f.Patches
	if p == nil {
		return m*f.M.Strides[nest.A] + k*f.K.Strides[nest.A], true
	}
	offset, k = k%p.Channels*p.ChannelStride, k/p.Channels
	for i := len(p.Slides) - 1; i >= 0; i-- {
		s := p.Slides[i]
		position := m%s.Out*s.Stride + k%s.Taps*s.Dilation - s.Pad
		if position < 0 || position >= s.In {
			return 0, false
		}
		offset, m, k = offset+position*s.InStride, m/s.Out, k/s.Taps
	}
	return offset + m*p.ImageStride, true
}
