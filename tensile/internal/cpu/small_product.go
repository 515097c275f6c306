package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/expr"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/tensor"
)

// A smallProduct multiplies blocks that are already in cache, as one step of a
// larger kernel. The blocks come from a product of m × n elements, and end only
// with a tile or at its edge.
type smallProduct struct {
	shape tileShape
	tiles *tileSet // for whole tiles and the last rows; nil if the Go twin runs
	ports []port   // the result, which is dense and has the compute type, then the epilogue's inputs
}

// newSmallProduct plans A·B, where B has type b.
func newSmallProduct(mc machine, b tensor.DType, m, n int, result port) *smallProduct {
	if p := newFusedProduct(mc, b, m, n, result, expr.Result(0, result.dtype), nil); p != nil {
		return p
	}
	return &smallProduct{shape: mc.tileShape(result.dtype), ports: []port{result}}
}

// newFusedProduct plans value(A·B), or returns nil if tiles cannot apply value.
func newFusedProduct(mc machine, b tensor.DType, m, n int, result port, value scalar.Expr, inputs []port) *smallProduct {
	if mc.isa == nil || slices.ContainsFunc(inputs, func(in port) bool { return in.isStaged() }) {
		return nil
	}
	p := &smallProduct{shape: mc.tileShape(result.dtype), tiles: &tileSet{}, ports: append([]port{result}, inputs...)}
	key := tileKey{isa: mc.isa, sum: result.dtype, a: result.dtype, b: b}
	key.setEpilogue(value, p.ports)
	family := tileFamilyFor(&key)
	for short, height := range [2]int{min(m/p.shape.rows, 1) * p.shape.rows, m % p.shape.rows} {
		if height == 0 {
			continue
		}
		var ok bool
		if p.tiles[short], ok = family.across(p.shape, height, n); !ok {
			return nil
		}
	}
	return p
}

// run computes rows × cols elements at at[0], which the epilogue's inputs follow.
// The caller sets k and resume in args.
func (p *smallProduct) run(args *tileArgs, a view, b panelView, at []cursor, rows, cols int) {
	if args.panel = b.next; p.tiles != nil {
		p.runTiles(args, a, b, at, rows, cols)
		return
	}
	args.a, args.b, args.partial = a, b.view, p.viewOf(at, 0, 0, 0)
	portableProduct(p.ports[0].dtype, args, rows, cols, p.shape.cols())
}

func (p *smallProduct) viewOf(at []cursor, i, row, col int) view {
	port := &p.ports[i]
	size := port.dtype.Size()
	return view{at[i].plus(row*port.row+col*port.col, size), port.row * size}
}

// runTiles makes up to four calls: whole tiles and a short one, whole panels and a ragged one.
func (p *smallProduct) runTiles(args *tileArgs, a view, b panelView, at []cursor, rows, cols int) {
	height, width := p.shape.rows, p.shape.cols()
	tall, wide := rows/height, cols/width
	args.tail = cols % p.shape.lanes
	for short, down := range [2]int{tall, min(rows-tall*height, 1)} {
		for ragged, across := range [2]int{wide, min(cols-wide*width, 1)} {
			if down == 0 || across == 0 {
				continue
			}
			row, panel := short*tall*height, ragged*wide
			args.down, args.across = down, across
			args.a, args.b = view{unsafe.Add(a.first, row*a.row), a.row}, view{unsafe.Add(b.first, panel*b.next), b.row}
			for i := range p.ports {
				args.views[i] = p.viewOf(at, i, row, panel*width)
			}
			args.partial = args.views[0]
			p.tiles[short][ragged].Call(unsafe.Pointer(args))
		}
	}
}

// A panelView is where the panels of a B are: the first, and the bytes to the next.
type panelView struct {
	view
	next int
}

// An extent is the most elements that a block has along an axis, and their stride.
type extent struct{ size, stride int }

func along(axis *nest.Axis, operand, size int) extent { return extent{size, axis.Strides[operand]} }

// panels presents blocks of a strided matrix to the tiles, as their B.
type panels struct {
	machine    machine
	dtype      tensor.DType // that the tiles read
	rows, cols extent
	width      int // of a panel

	packed bool
	copy   *block // which packs or, for a transpose, widens first; or nil
	// In scratch space.
	buffer, widened int
	transposed      bool
}

// newPanels packs unless the tiles can read the matrix where it is, and will not do so often.
func newPanels(m machine, t tensor.DType, rows, cols extent, reused bool) panels {
	sum := t.Compute()
	p := panels{machine: m, dtype: t, rows: rows, cols: cols, width: m.tileShape(sum).cols()}
	converts := t == sum || newSmallProduct(m, t, 1, 1, port{dtype: sum, col: 1}).tiles != nil // the Go twin does not
	if p.packed = cols.stride != 1 || reused || !converts || rows.size == 0; !p.packed {
		return p
	}
	p.dtype, p.transposed = sum, cols.stride != 1 && rows.stride == 1
	if !p.transposed {
		p.copy = newCopy(m, port{dtype: sum, row: p.packedRow(), col: 1}, port{dtype: t, row: rows.stride, col: cols.stride}, p.width)
	} else if t != sum { // only whole lanes are transposed in registers
		p.copy = newCopy(m, port{dtype: sum, row: rows.size, col: 1}, port{dtype: t, row: cols.stride, col: 1}, rows.size)
	}
	return p
}

// packedRow is the stride of a packed panel.
func (p *panels) packedRow() int { return min(p.width, roundUp(p.cols.size, cacheLine/p.dtype.Size())) }

func (p *panels) reserve(scratch *region) {
	if p.packed {
		panel := p.rows.size * p.packedRow() * p.dtype.Size()
		p.buffer, p.widened = scratch.take(ceilDiv(p.cols.size, p.width)*panel), scratch.take(panel)
	}
}

// fetch returns the panels of the block of rows × cols elements at from.
func (p *panels) fetch(from cursor, rows, cols int, scratch unsafe.Pointer) panelView {
	size := p.dtype.Size()
	if !p.packed {
		return panelView{view{from.plus(0, size), p.rows.stride * size}, p.width * size}
	}
	row := p.packedRow() * size
	packed := panelView{view{unsafe.Add(scratch, p.buffer), row}, rows * row}
	for panel := 0; panel*p.width < cols && rows > 0; panel++ {
		to, n := unsafe.Add(packed.first, panel*packed.next), min(cols-panel*p.width, p.width)
		switch widened := unsafe.Add(scratch, p.widened); {
		case !p.transposed:
			p.copy.run([]cursor{{origin: to}, from}, rows, n, scratch)
		case p.copy == nil:
			p.machine.move(grid{to, row, size}, grid{from.plus(0, size), size, p.cols.stride * size}, rows, n, size)
		default:
			p.copy.run([]cursor{{origin: widened}, from}, n, rows, scratch)
			p.machine.move(grid{to, row, size}, grid{widened, size, p.rows.size * size}, rows, n, size)
		}
		from.offset += p.width * p.cols.stride
	}
	return packed
}
