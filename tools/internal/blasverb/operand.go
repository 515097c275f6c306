package blasverb

import (
	"cmp"
	"fmt"
	"math"

	"github.com/shale-go/shale/blas"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/tensile/tensor"
	"github.com/shale-go/shale/tools/internal/cli"
)

// An operand is a batch of column-major matrices, or of vectors, which count as columns.
type operand struct {
	job                          *job
	dtype                        tensor.DType
	rows, cols                   int // as it is stored
	rowStride, colStride, stride int
	transpose, uplo              string
	unit, written, overwritten   bool

	span          hipgo.Span
	before, after []byte
}

// A use is what a routine does with an operand.
type use int

const (
	read use = iota
	updated
	overwritten
)

// matrix makes the operand of a name, which is rows×cols after the transpose that a flag's letter asks for.
func (j *job) matrix(name string, rows, cols int, transpose string, u use) *operand {
	if transpose != "N" {
		rows, cols = cols, rows
	}
	*j.lds[name] = max(*j.lds[name], rows, 1)
	j.shown = append(j.shown, "ld"+name)
	return j.allocate(name, &operand{dtype: j.types[name].DType, rows: rows, cols: cols, rowStride: 1, colStride: *j.lds[name], transpose: transpose}, u)
}

func (j *job) vector(name string, n int, u use) *operand {
	j.shown = append(j.shown, "inc"+name)
	return j.allocate(name, &operand{dtype: j.precision.DType, rows: n, cols: 1, rowStride: *j.lds[name], transpose: "N"}, u)
}

// numbers makes an operand that no flag describes.
func (j *job) numbers(t tensor.DType, n int, u use) *operand {
	return j.allocate("", &operand{dtype: t, rows: n, cols: 1, rowStride: 1, transpose: "N"}, u)
}

// half makes a square operand of which --uplo says the triangle.
func (j *job) half(name string, n int, transpose string, u use) *operand {
	o := j.matrix(name, n, n, transpose, u)
	o.uplo = j.uplo.value
	return o
}

// triangular makes A close to diagonal, so that it can be solved again and again.
func (j *job) triangular(n int, transpose string) *operand {
	a := j.half("a", n, transpose, read)
	a.unit = j.diag.value == "U"
	for entry := 0; entry < j.count && j.err == nil; entry++ {
		for e := range n * n {
			at := a.offset(entry, e%n, e/n)
			z := j.draw(a.dtype, at) / complex(20*math.Sqrt(float64(n)), 0)
			if e%n == e/n {
				z++
			}
			a.put(at, z)
		}
	}
	return a
}

func (j *job) allocate(name string, o *operand, u use) *operand {
	o.job, o.written, o.overwritten = j, u != read, u == overwritten
	one := tensor.Strided(o.dtype, []int{o.rows, o.cols}, []int{o.rowStride, o.colStride})
	o.stride = max(one.Extent()/o.dtype.Size(), min(one.Len(), 1)*o.cols*o.colStride)
	if flag := "stride_" + name; j.strided && name != "" {
		if given := *j.strides[name]; j.flags.Changed(flag) && (!o.written || given > o.stride) {
			o.stride = given
		}
		*j.strides[name], j.shown = o.stride, append(j.shown, flag)
	}
	all := tensor.Strided(o.dtype, []int{j.count, o.rows, o.cols}, []int{o.stride, o.rowStride, o.colStride})
	bytes := all.Extent()
	for _, other := range j.operands {
		bytes += len(other.before)
	}
	switch memory := j.h.Device().Properties().Memory; {
	case j.err != nil:
	case all.Err() != nil:
		j.err = cli.Usage(all.Err())
	case o.stride < 0:
		j.err = cli.Usagef("--stride_%s must not be negative", name)
	case memory > 0 && bytes > memory:
		j.err = fmt.Errorf("%w: the operands take %d bytes or more, and the device has %d", hipgo.ErrOutOfMemory, bytes, memory)
	default:
		j.err = o.fill(all.Extent())
	}
	j.operands = append(j.operands, o)
	return o
}

func (o *operand) fill(bytes int) (err error) {
	if o.span, err = o.job.rig.Alloc(bytes); err != nil {
		return err
	}
	o.before = make([]byte, bytes)
	for i := range bytes / o.dtype.Size() {
		o.put(i, o.job.draw(o.dtype, i))
	}
	return nil
}

func (o *operand) offset(entry, i, j int) int {
	return entry*o.stride + (o.rows-1)*max(-o.rowStride, 0) + i*o.rowStride + j*o.colStride
}

// traffic returns the bytes that a call must move.
func (o *operand) traffic() int {
	bytes := o.job.count * o.rows * o.cols * o.dtype.Size()
	if o.written && !o.overwritten {
		bytes *= 2
	}
	if o.uplo != "" {
		bytes /= 2
	}
	return bytes
}

// entries returns the memory of each entry of a list.
func (o *operand) entries() (spans []hipgo.Span) {
	for entry := range o.job.count {
		start := min(entry*o.stride*o.dtype.Size(), o.span.Len())
		span, err := o.span.Slice(start, o.span.Len()-start)
		spans, o.job.err = append(spans, span), cmp.Or(o.job.err, err)
	}
	return spans
}

func mat[T tensor.Element](o *operand) blas.Matrix[T] {
	m := blas.ColMajorSpan[T](o.span, o.rows, o.cols, o.colStride).Batch(o.job.count, o.stride)
	if o.job.listed {
		var list []blas.Matrix[T]
		for _, span := range o.entries() {
			list = append(list, blas.ColMajorSpan[T](span, o.rows, o.cols, o.colStride))
		}
		m = blas.List(list...)
	}
	switch o.uplo {
	case "U":
		m = m.Upper()
	case "L":
		m = m.Lower()
	}
	if o.unit {
		m = m.Unit()
	}
	switch o.transpose {
	case "T":
		return m.T()
	case "C":
		return m.H()
	}
	return m
}

func vec[T tensor.Element](o *operand) blas.Vector[T] {
	if !o.job.listed {
		return blas.VecSpan[T](o.span, o.rows, o.rowStride).Batch(o.job.count, o.stride)
	}
	var list []blas.Vector[T]
	for _, span := range o.entries() {
		list = append(list, blas.VecSpan[T](span, o.rows, o.rowStride))
	}
	return blas.VecList(list...)
}
