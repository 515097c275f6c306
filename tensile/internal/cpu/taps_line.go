package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
	"github.com/shale-go/shale/tensile/problem"
)

// A lineKey is what generated code knows of the path that its vectors lie along.
type lineKey struct {
	problem.Slide
	transposed bool
	masked     uint32 // a bit for each tap that falls outside the image somewhere
}

// noLine is the key for vectors along which nothing slides.
var noLine = lineKey{Slide: problem.Slide{Taps: 1, Stride: 1, Dilation: 1}}

// phases is how many neighbouring outputs differ in their taps. Each has vectors of its own, in which
// lane i reads element i·step + shift of the image.
func (k *lineKey) phases() int {
	if k.transposed {
		return k.Stride
	}
	return 1
}

func (k *lineKey) step() int { return k.Stride / k.phases() }

// place returns the phase that has a tap, and the tap's shift.
func (k *lineKey) place(tap int) (phase, shift int) {
	shift = tap*k.Dilation - k.Pad
	if !k.transposed {
		return 0, shift
	}
	phase = shift & (k.Stride - 1)
	return phase, (phase - shift) / k.Stride
}

// A line is what a taps step needs where its vectors lie along a path.
type line struct {
	path int
	// The loads for an output's first lane start from before elements ahead of it, in the image, to after elements past it.
	before, after int
	// masks are true in the lanes that stand for elements of the image, from before on. With a step of 2 they are dealt in turns.
	masks  [2][]byte
	loaded []int                 // the operands that are read in whole vectors, which may overhang them
	reach  [maxOperands]interval // of their lines' starts, over all the rows of a route

	stages [maxOperands]int // in scratch space, for those operands
}

// addLine reports whether vectors can lie along a path, for blocks of so many columns.
func (s *taps) addLine(path, cols int) bool {
	const mostTaps, widestStride, farthest, largestStage = 32, 2, 1024, 1 << 20
	f, p, k := s.form, &s.form.Paths[path], &s.key.line
	if p.Taps > mostTaps || p.Stride > widestStride || max(p.Taps*p.Dilation, p.Pad) > farthest {
		return false
	}
	*k = lineKey{Slide: p.Slide, transposed: f.Transposed}
	k.PadAfter, s.key.overhangs = 0, true
	l := &line{path: path}
	for tap := range p.Taps {
		phase, shift := k.place(tap)
		if last := (ceilDiv(p.Out.Size-phase, k.phases()) - 1) * k.step(); shift < 0 || last+shift >= p.Image.Size {
			k.masked |= 1 << tap
		}
		l.before, l.after = max(l.before, roundUp(max(-shift, 0), 2)), max(l.after, shift)
	}
	s.line = l
	lane, length := s.key.isa.Bytes/s.key.lanes, s.span(p.Out.Size)
	for turn := 0; turn < k.step() && k.masked != 0; turn++ {
		l.masks[turn] = make([]byte, (length/k.step()+1)*lane)
		first, end := inside(turn-l.before, k.step(), len(l.masks[turn])/lane, 0, p.Image.Size)
		for i := first * lane; i < end*lane; i++ {
			l.masks[turn][i] = 0xff
		}
	}
	lines := 1
	for _, r := range s.routes {
		lines *= min(f.Paths[r.path].Taps, f.Paths[r.path].Image.Size)
	}
	for j, i := range s.moving {
		if op := &s.key.operands[i]; op.isDense() {
			l.loaded, l.stages[i] = append(l.loaded, i), s.scratch.take(lines*s.span(cols)*op.dtype.Size())
			l.reach[i] = s.rowReach(j)
		}
	}
	return s.scratch.bytes <= largestStage
}

// rowReach returns the offsets that the route along the rows, if there is one, can give to moving operand j.
func (s *taps) rowReach(j int) (reach interval) {
	if s.key.rowLoop == 0 {
		return reach
	}
	for entry := range slices.Chunk(s.routes[s.key.rowLoop-1].entries, 1+len(s.moving)) {
		if last := entry[1+j] + (entry[0]-1)*s.views[s.moving[j]].steps[s.key.rowLoop-1]; entry[0] > 0 {
			reach = interval{min(reach.first, entry[1+j], last), max(reach.end, entry[1+j], last)}
		}
	}
	return reach
}

// span returns how many elements of a line are loaded for so many columns of the output.
func (s *taps) span(cols int) int {
	k := &s.key.line
	return s.line.before + roundUp(ceilDiv(cols, k.phases()), s.key.lanes)*k.step() + s.line.after
}

// runAlongLine computes a block that starts at the given column. The few rows whose vectors
// would overhang an operand's memory read copies of their lines instead.
func (s *taps) runAlongLine(code *jit.Code, args *tapsArgs, column int, scratch unsafe.Pointer) {
	l, k := s.line, &s.key.line
	first := column / k.phases() * k.step()
	for _, i := range s.moving {
		args.views[i].skip += first * s.key.operands[i].col * unit(&s.form.Operands[i])
	}
	for turn := 0; turn < k.step() && k.masked != 0; turn++ {
		args.masks[turn] = unsafe.Pointer(&l.masks[turn][(first+l.before)/k.step()*(s.key.isa.Bytes/s.key.lanes)])
	}
	span := s.span(args.cols)
	if s.staysInside(args, span, interval{0, args.rows}, nil) {
		code.Call(unsafe.Pointer(args))
		return
	}
	isInside := func(row int) bool { return s.staysInside(args, span, interval{row, row + 1}, s.entriesFrom(args, row)) }
	for row := 0; row < args.rows; {
		part := *args
		part.rows, part.entries = 0, s.entriesFrom(args, row)
		for row+part.rows < args.rows && isInside(row+part.rows) {
			part.rows++
		}
		for i := range s.key.count {
			part.views[i].skip += row * part.views[i].row
		}
		if part.rows == 0 {
			part.rows = 1
			s.stage(&part, first, span, scratch)
		}
		code.Call(unsafe.Pointer(&part))
		row += part.rows
	}
}

func (s *taps) entriesFrom(args *tapsArgs, row int) []int {
	if s.key.rowLoop == 0 {
		return nil
	}
	return args.entries[row*(1+len(s.moving)):]
}

// staysInside reports whether some rows load only from their operands' memory. If the rows
// slide, it takes the one row's entry, or else allows for any.
func (s *taps) staysInside(args *tapsArgs, span int, rows interval, entry []int) bool {
	var none [1 + maxOperands]int
	for _, i := range s.line.loaded {
		op, v, reach, entry := &s.form.Operands[i], &args.views[i], interval{}, entry
		if entry == nil {
			entry, reach = none[:], s.line.reach[i]
		}
		low, high := s.lineStarts(args, i, entry)
		start, top, bottom := v.skip+(op.Origin-s.line.before)*op.DType.Size(), rows.first*v.row, (rows.end-1)*v.row
		if start+low+reach.first+min(top, bottom) < 0 || start+high+reach.end+max(top, bottom)+span*op.DType.Size() > op.Extent {
			return false
		}
	}
	return true
}

// lineStarts returns the least and the greatest offset that the loops add to a moving operand, in the row with the given entry.
func (s *taps) lineStarts(args *tapsArgs, operand int, entry []int) (low, high int) {
	for loop, count := range args.counts[:len(s.routes)] {
		first := 0
		if loop+1 == s.key.rowLoop {
			count, first = entry[0], entry[1+slices.Index(s.moving, operand)]
		}
		last := first + max(count-1, 0)*args.views[operand].steps[loop]
		low, high = low+min(first, last), high+max(first, last)
	}
	return low, high
}

// stage points the arguments of one row at copies of its lines, from which span elements are loaded about the given one.
func (s *taps) stage(args *tapsArgs, first, span int, scratch unsafe.Pointer) {
	l, counts := s.line, args.counts
	if s.key.rowLoop != 0 {
		counts[s.key.rowLoop-1] = args.entries[0]
	}
	from, end := inside(first-l.before, 1, span, 0, s.form.Paths[l.path].Image.Size)
	for _, i := range l.loaded {
		v, size, byRow := args.views[i], s.key.operands[i].dtype.Size(), 0
		if s.key.rowLoop != 0 {
			byRow = args.entries[1+slices.Index(s.moving, i)]
		}
		staged, lines := &args.views[i], 1
		for loop, count := range counts[:len(s.routes)] {
			staged.steps[loop], lines = lines*span*size, lines*count
		}
		staged.origin, staged.skip = unsafe.Add(scratch, l.stages[i]), l.before*size-byRow
		for n := 0; n < lines && from < end; n++ {
			offset, rest := v.skip+byRow+(from-l.before)*size, n
			for loop, count := range counts[:len(s.routes)] {
				offset, rest = offset+rest%count*v.steps[loop], rest/count
			}
			copy(bytesAt(unsafe.Add(staged.origin, (n*span+from)*size), (end-from)*size), bytesAt(unsafe.Add(v.origin, offset), (end-from)*size))
		}
	}
}
