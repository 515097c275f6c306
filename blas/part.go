package blas

import "github.com/shale-go/shale/tensile/tensor"

// A part is a batch of matrices within an operand or the workspace. Routines are
// written in terms of parts, which know nothing of addresses or of lists.
type part struct {
	binding // where its first element is
	dtype   tensor.DType

	count, rows, cols            int
	stride, rowStride, colStride int

	conj bool
	// Only one triangle of it is read or written, if either is set.
	lower, upper bool
	unit         bool
}

func (p part) layout() tensor.Layout {
	return tensor.Strided(p.dtype, []int{p.count, p.rows, p.cols}, []int{p.stride, p.rowStride, p.colStride})
}

// argument returns where the memory of p starts, which a negative stride puts before its first element.
func (p part) argument() binding {
	if p.isEmpty() {
		return binding{source: p.source}
	}
	return binding{p.source, p.offset + (p.rows-1)*min(p.rowStride, 0)*p.dtype.Size() + (p.cols-1)*min(p.colStride, 0)*p.dtype.Size()}
}

func (p part) isEmpty() bool { return p.count == 0 || p.rows == 0 || p.cols == 0 }

func (p part) t() part {
	p.rows, p.cols, p.rowStride, p.colStride = p.cols, p.rows, p.colStride, p.rowStride
	p.lower, p.upper = p.upper, p.lower
	return p
}

func (p part) conjugate() part {
	p.conj = !p.conj && p.dtype.IsComplex()
	return p
}

func (p part) h() part { return p.t().conjugate() }

// whole returns both triangles of p.
func (p part) whole() part {
	p.lower, p.upper, p.unit = false, false, false
	return p
}

func (p part) block(i, j, rows, cols int) part {
	p.offset += (i*p.rowStride + j*p.colStride) * p.dtype.Size()
	p.rows, p.cols = rows, cols
	return p.whole()
}

// element returns element i of a vector.
func (p part) element(i int) part { return p.block(i, 0, 1, 1) }

// diagonal returns that of a square part, as a vector.
func (p part) diagonal() part {
	p.rowStride, p.cols = p.rowStride+p.colStride, 1
	return p.whole()
}

// cutRows returns the first n rows of p, and the rest.
func (p part) cutRows(n int) (top, bottom part) {
	return p.block(0, 0, n, p.cols), p.block(n, 0, p.rows-n, p.cols)
}

// cutTriangle cuts a triangle after n rows, into two triangles and the rectangle between them.
func (p part) cutTriangle(n int) (first, between, second part) {
	first, second = p, p
	first.rows, first.cols = n, n
	second.offset, second.rows, second.cols = p.block(n, n, 0, 0).offset, p.rows-n, p.rows-n
	if p.upper {
		return first, p.block(0, n, n, p.rows-n), second
	}
	return first, p.block(n, 0, p.rows-n, n), second
}

// half returns about half of n, in whole blocks of the given size.
func half(n, block int) int { return (n/2 + block - 1) / block * block }
