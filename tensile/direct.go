package tensile

import (
	"runtime"
	"unsafe"

	"github.com/shale-go/shale/tensile/internal/cpu"
	"github.com/shale-go/shale/tensile/problem"
)

// runDirect runs a small CPU kernel on the caller's stack alone. If anything about the
// call is unusual or wrong, it does nothing and reports false, and the long way takes over.
func (k *Kernel) runDirect(h *Handle, d *cpu.Direct, args []Arg) bool {
	if len(args) != len(k.operands) || h != nil && (h.device != k.device || h.context.Stream.Err() != nil) {
		return false
	}
	var origins cpu.Origins
	for i := range args {
		op, arg := &k.operands[i], &args[i].arg
		if op.Source != problem.Memory {
			if origins[i] = unsafe.Pointer(&arg.Value); arg.DType != op.DType {
				return false
			}
			continue
		}
		memory, err := arg.Span.Bytes()
		if err != nil || len(memory) < op.Extent || op.Extent == 0 || args[i].packed != nil {
			return false
		}
		if origins[i] = unsafe.Pointer(&memory[0]); op.Origin != 0 {
			origins[i] = unsafe.Pointer(&memory[op.Origin*op.DType.Size()])
		}
	}
	d.Run(&origins)
	runtime.KeepAlive(args) // or the collector could free a Buffer that is in use
	return true
}
