package cpu

import (
	"math"
	"slices"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/internal/cpu/vec"
	"github.com/shale-go/shale/tensile/internal/nest"
	"github.com/shale-go/shale/tensile/internal/scalar"
	"github.com/shale-go/shale/tensile/internal/solution"
	"github.com/shale-go/shale/tensile/tensor"
)

// A contraction is a blocked matrix product. Each task takes a rectangle of C:
//
//	for each block of k:        pack that slab of B, unless it can be read where it is
//	  for each block of rows:   likewise A
//	    for each block of columns, whose piece of B stays in L2:
//	      for each tile of rows, whose piece of A stays in L1:
//	        for each panel of B: sum in registers, and apply the epilogue
//
// The two innermost loops are generated code.
type contraction struct {
	form  *nest.Contraction
	sum   tensor.DType
	dot   vec.Dot // unless zero, how the tiles multiply narrow elements
	shape tileShape
	split

	// The rows are cut into tiles as evenly as they can be: the first tall ones have
	// height rows, and the rest one fewer. No tile is then too short to be efficient.
	tiles, tall, height int
	panels              int
	// beside, unless 0, is the bytes between panels of a packed B, of which each of ours is several.
	beside int
	// The cache blocks, in tiles, panels and elements.
	blockTiles, blockPanels, blockK int

	// lap, unless 0, is how many panels go at a time, in an order that each run reverses. If runs
	// follow one another, as in an RNN, each then starts with what is still in L2.
	lap int

	// blockStrides, unless nil, are the entryStrides of partials whose batch is blocks of k.
	blockStrides *[2 + MaxDirect]int

	far          bool       // B streams in, so the tiles prefetch its next block of k
	turned       bool       // the tiles read A along its rows
	packA, packB *block     // nil for an operand that is read where it is
	expand       *jit.Code  // does packB's work for a quantised B, unless its twin must
	deal         *jit.Code  // and most of it for a dense one
	flip         *flip      // unless nil, how A gets the sign that dot wants
	levelling    *Levelling // unless nil, how B was
	pairs        *pairing   // unless nil, how the tiles multiply
	// partials leave sums in scratch space, for the next block of k or for the
	// epilogue block. finals apply the epilogue themselves. Either may be absent.
	partials, finals *tileSet
	bounded          boundedTiles
	epilogue         *block
	prefetches       int    // the lines that a tile asks for on each trip of its loop
	output           []port // C, then the epilogue's inputs

	aBuffer, bBuffer, sums int // in scratch space
	sumsRow                int // elements
	scratch                region
}

// A tileSet holds the code for tall and short tiles, over whole panels and the ragged last one.
type tileSet [2][2]*jit.Code

// oriented returns f or its transpose: vectors lie along N, so C should be dense that way.
func oriented(f *nest.Contraction) *nest.Contraction {
	if f.Panel != 0 || f.Patches != nil || f.M.Size == 1 {
		return f
	}
	along, across, large := &f.N, &f.M, nest.A
	transposes := f.N.Size == 1 || abs(f.M.Strides[nest.C]) < abs(f.N.Strides[nest.C])
	if transposes {
		along, across, large = across, along, nest.B
	}
	// But a small C may as well be turned, if that lets the vectors lie along a large operand.
	const longSide, longSum = 64, 16
	if along.Size <= fewTiles*maxTileRows && across.Size >= longSide && f.K.Size >= longSum &&
		across.Strides[large] == 1 && f.Operands[large].DType.IsFloat() && !f.Bounded {
		transposes = !transposes
	}
	if transposes {
		return f.Transposed()
	}
	return f
}

func newContraction(m machine, f *nest.Contraction, s solution.Params) step {
	p := planContraction(m, oriented(f), s, true)
	if p.beside != 0 && !p.hasCode() { // only generated code reads several panels at once
		return planContraction(m, oriented(f), s, false)
	}
	return p
}

func planContraction(m machine, f *nest.Contraction, s solution.Params, mayWiden bool) *contraction {
	p := &contraction{form: f, sum: f.Operands[nest.A].DType.Compute(), dot: m.dotFor(f)}
	if p.shape = m.tileShape(p.sum); 2*ceilDiv(f.N.Size, p.shape.lanes) <= p.shape.vectors && !p.sum.IsComplex() {
		if stride := f.M.Strides[nest.A] * p.sum.Size(); stride == 0 || stride%page != 0 { // or they would fill a set of the cache
			p.shape.rows = narrowTileRows
		}
	}
	paired := m.pairsPay(f)
	if paired {
		p.shape.rows = pairedTileRows
	}
	if mayWiden {
		p.widen(m)
	}
	p.tiles, p.panels = ceilDiv(f.M.Size, p.shape.rows), ceilDiv(f.N.Size, p.shape.cols())
	p.height = ceilDiv(f.M.Size, p.tiles)
	p.tall = f.M.Size - p.tiles*(p.height-1)
	// A sum shorter than the block leaves room for more rows and columns.
	p.blockK = evenStep(f.K.Size, s.K, kUnroll*p.layers())
	p.sweepB(m, s.K)
	if p.turned = !paired && p.readsATurned(m); p.turned { // each step of k is another line of the cache
		p.blockK, p.blockStrides = evenStep(f.K.Size, s.K/2, kUnroll*p.layers()), nil
	}
	p.output = epiloguePorts(f)
	if m.levelsB(f) {
		p.levelling = m.levelling(f.K.Size, f.N.Size, f.Operands[nest.B].Extent)
		p.restoreColumns()
	}
	if paired {
		p.blockK = p.levelling.blockK
	}
	p.blockTiles = max(min(s.M*s.K/p.blockK, maxBlockRows)/p.height, 1)
	p.blockPanels = max(s.N*s.K/p.blockK/p.shape.cols(), 1)

	if !paired || !p.choosePairs(m) {
		p.chooseCode(m)
	}
	p.choosePacking(m)
	p.split = m.splitProduct(p)
	if extent := f.Operands[nest.B].Extent; p.streamsB() && extent > m.l2/2 && !m.streamsIn(f.Operands[nest.B]) {
		p.lap = max(m.l2/2/(f.K.Size*p.shape.cols()*f.Operands[nest.B].DType.Size()), 1)
	}
	p.reserveScratch(m)
	return p
}

// widen gives the registers that one or two rows leave over to more columns of a B that is read where it is.
// Narrow panels then go several at a time: memory serves a few streams faster than one.
func (p *contraction) widen(m machine) {
	const widestStep = 4 * cacheLine
	f := p.form
	if m.isa == nil || f.M.Size > 2 || f.Quantized != nil {
		return
	}
	limit := math.MaxInt
	if f.Panel != 0 && max(f.Depth, 1) == p.depth() && !p.sum.IsComplex() && !f.Bounded {
		limit = widestStep / m.isa.Bytes
	} else if f.Panel != 0 || !p.sum.IsFloat() || f.N.Strides[nest.B] != 1 {
		return
	}
	for p.shape.vectors < limit && 4*p.shape.vectors*f.M.Size <= m.isa.Registers && 2*p.shape.cols()*m.threads <= f.N.Size {
		p.shape.vectors *= 2
	}
	if f.Panel != 0 && p.shape.cols() > f.Panel {
		p.beside = f.Panel * roundUp(f.K.Size, f.Depth) * f.Operands[nest.B].DType.Size()
	}
}

// streamsIn reports whether a matrix that is read once is large enough to be worth prefetching.
func (m machine) streamsIn(matrix nest.Operand) bool { return matrix.Extent > 4*m.l2 }

// epiloguePorts returns the ports of C, and then of the epilogue's inputs.
func epiloguePorts(f *nest.Contraction) []port {
	ports := portsOf(f.Operands, &f.M, &f.N)
	ports = slices.Concat(ports[:1], ports[f.FirstInput:])
	if f.N.Size == 1 {
		for i := range ports {
			ports[i].col = 0
		}
		ports[0].col = 1
	}
	return ports
}

// maxBlockRows keeps one call of generated code short.
const maxBlockRows = 240

// tileKey lacks the epilogue.
func (p *contraction) tileKey(m machine) tileKey {
	f := p.form
	key := tileKey{isa: m.isa, sum: p.sum, a: p.sum, b: p.sum, dot: p.dot, flipped: p.flipsA(), paired: p.pairs != nil, turned: p.turned, far: p.far}
	key.cached = f.Panel == 0 && f.Operands[nest.A].Extent+f.Operands[nest.B].Extent+f.Operands[nest.C].Extent <= 4*m.l1
	key.inRuns = p.sum == tensor.Float32 && min(p.blockK, f.K.Size) > 3*stepsInRun/2*p.depth()
	if p.beside != 0 {
		key.panelVectors = f.Panel / p.shape.lanes
	}
	if p.readsBDirectly(true) {
		key.b = f.Operands[nest.B].DType
	}
	if m.isa != nil && !key.cached && !p.far && p.beside == 0 && (f.Panel != 0 || !m.hasSmallL2()) {
		key.prefetches = p.prefetchLines(m.isa)
	}
	return key
}

// prefetchLines returns how many lines of B a tile asks for on each trip of its loop.
// A lone stream of narrow panels gets every line: asking for only some upsets the hardware's own prefetcher.
func (p *contraction) prefetchLines(isa *vec.ISA) int {
	if row := p.shape.vectors * isa.Bytes; p.tiles == 1 && p.form.Panel != 0 && row <= cacheLine {
		return kUnroll * row / cacheLine
	}
	return max(isa.Bytes/32, 1)
}

func (p *contraction) chooseCode(m machine) {
	f, key := p.form, p.tileKey(m)
	if m.isa != nil && hasVectorTile(p.sum) {
		p.prefetches = key.prefetches
		if !slices.ContainsFunc(p.output, func(p port) bool { return p.isStaged() }) {
			p.finals = p.tileSet(key, f.Value, p.output)
		}
		if p.finals == nil || f.K.Size > p.blockK {
			key := key
			if p.blockStrides != nil {
				key.setBatched()
			}
			p.partials = p.tileSet(key, scalar.Leaf(scalar.OpResult, 0, p.sum), []port{{dtype: p.sum, col: 1}})
		}
		if p.partials == nil && f.K.Size > p.blockK {
			p.finals = nil
		}
		if f.Bounded && p.finals == nil && p.partials != nil {
			p.chooseBoundedCode(key)
		}
	}
	if key.flipped {
		if p.flip = p.newFlip(key); p.flip == nil {
			p.finals, p.partials = nil, nil
		}
	}
	if !p.hasCode() {
		p.dot, p.turned, p.flip = vec.Dot{}, false, nil
	}
}

func (p *contraction) hasCode() bool { return p.finals != nil || p.partials != nil }

// tileSet returns nil if the epilogue has no vector form.
func (p *contraction) tileSet(key tileKey, value scalar.Expr, ports []port) *tileSet {
	key.setEpilogue(value, ports)
	var set tileSet
	var ok bool
	family := tileFamilyFor(&key)
	for short, tiles := range [2]int{p.tall, p.tiles - p.tall} {
		if tiles == 0 {
			continue
		}
		if set[short], ok = family.across(p.shape, p.height-short, p.form.N.Size); !ok {
			return nil
		}
	}
	return &set
}

func (p *contraction) reserveScratch(m machine) {
	f, size := p.form, p.sum.Size()
	tiles, panels := ceilDiv(p.tiles, p.down), ceilDiv(p.panels, p.across)
	p.blockTiles, p.blockPanels = evenStep(tiles, p.blockTiles, 1), evenStep(panels, p.blockPanels, 1)
	rows := tiles * p.height
	if p.sumsRow = panels * p.shape.cols(); f.K.Size <= p.blockK { // the sums need not outlive their block
		rows, p.sumsRow = p.blockTiles*p.height, p.blockPanels*p.shape.cols()
	}
	if p.finals == nil {
		value := resultsAsInputs(f.Value, len(p.output)-1)
		ports := append(slices.Clone(p.output), port{dtype: p.sum, row: p.sumsRow, col: 1})
		p.epilogue = newBlock(m, ports, formula{values: []scalar.Expr{value}}, p.blockPanels*p.shape.cols())
	}
	scratch := 0
	for _, b := range []*block{p.packA, p.packB, p.epilogue} {
		if b != nil {
			scratch = max(scratch, b.scratch.bytes)
		}
	}
	p.scratch.take(scratch)
	if a, _ := p.elements(); p.copiesA() {
		p.aBuffer = p.scratch.take(p.blockTiles * p.height * p.packedRow() * a.Size())
	}
	if p.packB != nil {
		p.bBuffer = p.scratch.take(panels * p.blockK * p.shape.cols() * p.packB.ports[0].dtype.Size())
	}
	if p.flip != nil {
		p.reserveFlip(m, panels)
	}
	if p.keepsSums() {
		p.sums = p.scratch.take(rows * p.sumsRow * size)
	}
}

func (p *contraction) keepsSums() bool { return p.finals == nil || p.partials != nil }

func (p *contraction) size() (tasks, scratch int) { return p.tasks, p.scratch.bytes }
