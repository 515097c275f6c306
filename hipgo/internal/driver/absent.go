package driver

import (
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/shale-go/shale/hipgo/internal/host"
)

// Absent returns a GPU that is not there. It accepts every call and does nothing.
// Only its pinned memory exists, since the host reads that.
func Absent() Device { return Device{Open: func() (Context, error) { return new(absent), nil }} }

type absent struct {
	used   atomic.Uintptr // of its address space
	pinned sync.Map       // from a Handle to the func that frees it
}

func (a *absent) Alloc(bytes int) (Handle, error) {
	const alignment = 256
	size := uintptr(bytes+alignment-1) / alignment * alignment
	return Handle(a.used.Add(size) - size + alignment), nil
}

func (a *absent) AllocPinned(bytes int) (Handle, error) {
	memory, err := host.Alloc(bytes)
	if err != nil {
		return 0, ErrOutOfMemory
	}
	address := Handle(unsafe.Pointer(unsafe.SliceData(memory.Bytes)))
	a.pinned.Store(address, func() { memory.Free() })
	return address, nil
}

func (a *absent) FreePinned(address Handle) error {
	if free, ok := a.pinned.LoadAndDelete(address); ok {
		free.(func())()
	}
	return nil
}

func (*absent) MemoryInfo() (int, int, error)                            { return 0, 0, nil }
func (*absent) Free(Handle) error                                        { return nil }
func (*absent) Fill(_, _ Handle, _ byte, _ int) error                    { return nil }
func (*absent) Copy(_, _, _ Handle, _ int) error                         { return nil }
func (*absent) CopyHost(Handle, Handle, unsafe.Pointer, int, bool) error { return nil }

func (*absent) NewStream() (Handle, error) { return 1, nil }
func (*absent) DestroyStream(Handle) error { return nil }
func (*absent) Sync(Handle) error          { return nil }
func (*absent) Idle(Handle) (bool, error)  { return true, nil }

func (*absent) NewEvent() (Handle, error)                  { return 1, nil }
func (*absent) DestroyEvent(Handle) error                  { return nil }
func (*absent) Record(_, _ Handle) error                   { return nil }
func (*absent) Wait(_, _ Handle) error                     { return nil }
func (*absent) SyncEvent(Handle) error                     { return nil }
func (*absent) Elapsed(_, _ Handle) (time.Duration, error) { return 0, nil }

func (*absent) BeginCapture(Handle) error         { return nil }
func (*absent) EndCapture(Handle) (Handle, error) { return 1, nil }
func (*absent) DestroyGraph(Handle) error         { return nil }
func (*absent) Replay(_, _ Handle) error          { return nil }

func (*absent) LoadModule([]byte) (Handle, func() error, error) {
	return 1, func() error { return nil }, nil
}
func (*absent) Function(Handle, string) (Function, error)            { return Function{MaxThreads: 1024}, nil }
func (*absent) Parameters(Handle) []int                              { return nil }
func (*absent) Launch(Handle, Handle, Shape, []byte, []uint32) error { return nil }

func (*absent) EncodeTensorMap(TensorMap) ([TensorMapSize]byte, error) {
	return [TensorMapSize]byte{}, nil
}
