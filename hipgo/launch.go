package hipgo

import (
	"fmt"
	"math"
	"runtime"

	"github.com/shale-go/shale/hipgo/internal/driver"
)

// Launch is the shape of a kernel's launch. A dimension of 0 means 1.
type Launch struct {
	// Grid counts blocks, and Block the threads in each.
	Grid, Block [3]int
	// SharedMemory is the size of the kernel's extern __shared__ array, in bytes.
	SharedMemory int
	// Dependent lets the kernel start before the one ahead of it has ended, where
	// the target has [DependentLaunch]; elsewhere it changes nothing. The kernel
	// must run griddepcontrol.wait before it touches memory that earlier ones use.
	Dependent bool
}

var (
	maxGrid  = [3]int{math.MaxInt32, 65535, 65535}
	maxBlock = [3]int{1024, 1024, 64}
	noArgs   Args
)

// Launch queues a kernel. It checks the shape, the number and sizes of the
// arguments, and each Span, and allocates nothing. Nil args means none.
func (s *Stream) Launch(f *Function, l Launch, args *Args) error {
	if err := s.Err(); err != nil {
		return err
	}
	switch {
	case f == nil:
		return fmt.Errorf("%w: the function is nil", ErrInvalid)
	case f.module.closed.Load():
		return errModuleClosed
	case f.module.device.gpu != s.device.gpu:
		return fmt.Errorf("%w: kernel %s of %v on a stream of %v", ErrWrongDevice, f.name, f.module.device, s.device)
	case args == nil:
		args = &noArgs
	}
	shape, err := f.shape(l, &s.device.properties.Target)
	if err == nil {
		err = f.checkArgs(args, s.device)
	}
	if err != nil {
		return fmt.Errorf("kernel %s: %w", f.name, err)
	}
	if err := s.queue.gpu.Launch(s.queue.handle, f.info.Handle, shape, args.values, args.offsets); err != nil {
		return driverError("launching "+f.name, err)
	}
	s.submitted(&f.module.owner)
	if s.capture != nil {
		for _, arg := range args.spans {
			if s.owns(arg.Span) {
				s.submitted(&arg.buffer.owner)
			}
		}
	}
	runtime.KeepAlive(args)
	return nil
}

func (f *Function) shape(l Launch, t *Target) (driver.Shape, error) {
	shape := driver.Shape{Shared: uint32(l.SharedMemory), Dependent: l.Dependent && t.Features.Has(DependentLaunch)}
	threads := 1
	for i := range 3 {
		grid, block := l.Grid[i], l.Block[i]
		if grid < 0 || grid > maxGrid[i] || block < 0 || block > maxBlock[i] {
			return shape, fmt.Errorf("%w: grid %v of blocks %v: the limits are %v and %v", ErrInvalid, l.Grid, l.Block, maxGrid, maxBlock)
		}
		grid, block = max(grid, 1), max(block, 1)
		if t.Vendor == AMD && uint64(grid)*uint64(block) > math.MaxUint32 {
			return shape, fmt.Errorf("%w: grid %v of blocks %v: AMD allows under 2^32 threads along a dimension", ErrInvalid, l.Grid, l.Block)
		}
		shape.Grid[i], shape.Block[i] = uint32(grid), uint32(block)
		threads *= block
	}
	if threads > f.info.MaxThreads {
		return shape, fmt.Errorf("%w: a block of %d threads: the kernel allows %d", ErrInvalid, threads, f.info.MaxThreads)
	}
	if room := t.SharedMemory - f.info.StaticShared; l.SharedMemory < 0 || l.SharedMemory > room {
		return shape, fmt.Errorf("%w: %d bytes of shared memory: the device has %d to spare", ErrInvalid, l.SharedMemory, room)
	}
	return shape, nil
}

func (f *Function) checkArgs(args *Args, d *Device) error {
	if len(args.sizes) > driver.MaxParameters {
		return fmt.Errorf("%w: %d arguments: the limit is %d", ErrInvalid, len(args.sizes), driver.MaxParameters)
	}
	if want := f.parameters; want != nil {
		if len(args.sizes) != len(want) {
			return fmt.Errorf("%w: %d arguments for %d parameters", ErrInvalid, len(args.sizes), len(want))
		}
		for i, size := range args.sizes {
			if size != want[i] {
				return fmt.Errorf("%w: argument %d has %d bytes, and its parameter %d", ErrInvalid, i, size, want[i])
			}
		}
	}
	for _, arg := range args.spans {
		if err := d.Check(arg.Span); err != nil {
			return fmt.Errorf("argument %d: %w", arg.index, err)
		}
	}
	return nil
}
