package tensile

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu"
	"github.com/shale-go/shale/tensile/problem"
)

// A Func runs a CPU kernel that is so small that tens of nanoseconds matter. It uses
// nothing but the caller's stack, and any number of goroutines may call it.
type Func struct{ direct cpu.Direct }

// Func returns k as a function whose argument order[i] is k's argument i, so one may serve twice.
// It returns nil if k needs a GPU, a second thread or workspace, or if order does not fit k.
func (k *Kernel) Func(order ...int) *Func {
	if k.direct == nil || len(order) != len(k.operands) || slices.Min(order) < 0 {
		return nil
	}
	return &Func{k.direct.Reordered(order)}
}

// Call is [Kernel.Run], where each argument is memory, or the bytes of a value of the input's own type.
// If Run would refuse the call, Call does nothing and reports false.
func (f *Func) Call(h *Handle, args ...[]byte) bool { return f.direct.Run(h.Stream(), args) }

// CallFirst is Call for the first n elements of a Map or a Reduce along one axis, so that one plan serves
// all shorter vectors, which need only be long enough for n. It reports false for other problems, and if n < 1.
func (f *Func) CallFirst(h *Handle, n int, args ...[]byte) bool {
	return f.direct.RunFirst(h.Stream(), n, args)
}

// runDirect is Func.Call for the arguments of Run.
func (k *Kernel) runDirect(h *Handle, args []Arg) bool {
	if len(args) != len(k.operands) {
		return false
	}
	var room [cpu.MaxDirect][]byte
	for i := range args {
		op, arg := &k.operands[i], &args[i].arg
		switch {
		case op.Source == problem.Memory && args[i].packed == nil:
			room[i], _ = arg.Span.Bytes() // none is too short
		case op.Source != problem.Memory && arg.DType == op.DType:
			room[i] = unsafe.Slice((*byte)(unsafe.Pointer(&arg.Value)), unsafe.Sizeof(arg.Value))
		}
	}
	done := k.direct.Run(h.Stream(), room[:len(args)])
	runtime.KeepAlive(args) // or the collector could free a Buffer that is in use
	return done
}
