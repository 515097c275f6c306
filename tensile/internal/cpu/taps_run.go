package cpu

import (
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu/jit"
)

func (s *taps) do(c *call, task int, scratch unsafe.Pointer) {
	var storage [maxOperands]cursor
	f, args := s.form, tapsArgs{views: s.views}
	at, positions := c.cursors(s.homes, &storage), storage[len(s.homes):]
	for block, end := share(blocks(s.loops), s.tasks, task); block < end; block++ {
		args.rows, args.cols = s.locate(block, storage[:len(at)+len(f.Paths)])
		args.tail = (args.cols-1)%s.key.lanes + 1
		for i := range at {
			args.views[i].pointAt(at[i], f.Operands[i].Source, f.Operands[i].DType)
		}
		s.aim(&args, positions)
		code := s.codeFor(&args)
		if s.line == nil {
			code.Call(unsafe.Pointer(&args))
		} else {
			s.runAlongLine(code, &args, positions[s.line.path].offset, scratch)
		}
	}
}

// aim sets the loops over taps for a block at the given positions.
func (s *taps) aim(args *tapsArgs, positions []cursor) {
	width := 1 + len(s.moving)
	for loop := range s.routes {
		r := &s.routes[loop]
		entry := r.entries[positions[r.path].offset*width:]
		if loop+1 == s.key.rowLoop {
			args.entries = entry
			continue
		}
		args.counts[loop] = entry[0]
		for j, i := range s.moving {
			args.views[i].skip += entry[1+j]
		}
	}
}

// codeFor chooses as a block's kernelFor does.
func (s *taps) codeFor(args *tapsArgs) *jit.Code {
	if s.codes[1] == nil {
		return s.codes[0]
	}
	for i := range s.key.outputs {
		out := &args.views[i]
		isOut := func(in tapsView) bool { return in.origin == out.origin }
		if (uintptr(out.origin)+uintptr(out.skip))%cacheLine != 0 || slices.ContainsFunc(args.views[s.key.outputs:s.key.count], isOut) {
			return s.codes[0]
		}
	}
	return s.codes[1]
}
