package hipgo

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/shale-go/shale/hipgo/internal/codeobject"
	"github.com/shale-go/shale/hipgo/internal/driver"
)

// Module is compiled code on a GPU. It is safe from any goroutine.
type Module struct {
	owner
	device     *Device
	handle     driver.Handle
	parameters map[string][]int // of the kernels whose code records them
}

// Function is a kernel of a [Module], which it keeps reachable.
type Function struct {
	module     *Module
	name       string
	info       driver.Function
	parameters []int // their sizes, or nil if unknown
}

var errModuleClosed = fmt.Errorf("%w: the module is closed", ErrClosed)

// Load loads a code object, such as [Compile] returns. The code will run with
// the program's own rights, so trust it as you would a library.
func (d *Device) Load(code []byte) (*Module, error) {
	if err := d.needGPU("Load"); err != nil {
		return nil, err
	}
	parameters, err := codeobject.Inspect(code)
	if err != nil {
		return nil, fmt.Errorf("%w: not a whole code object: %w", ErrInvalid, err)
	}
	handle, unload, err := d.gpu.LoadModule(code)
	if err != nil {
		return nil, driverError(fmt.Sprintf("loading a code object on %v", d), err)
	}
	m := &Module{device: d, handle: handle, parameters: parameters}
	m.own(d.gpu, func() { logFailure(unload()) })
	return m, nil
}

// Function finds the kernel that the source declares extern "C" __global__.
func (m *Module) Function(name string) (*Function, error) {
	if m.closed.Load() {
		return nil, errModuleClosed
	}
	defer runtime.KeepAlive(m)
	info, err := m.device.gpu.Function(m.handle, name)
	if errors.Is(err, driver.ErrNotFound) {
		return nil, fmt.Errorf(`%w: the module has no kernel %q: is it extern "C" __global__?`, ErrInvalid, name)
	}
	if err != nil {
		return nil, driverError("finding kernel "+name, err)
	}
	parameters := m.parameters[name]
	if parameters == nil {
		parameters = m.device.gpu.Parameters(info.Handle)
	}
	return &Function{module: m, name: name, info: info, parameters: parameters}, nil
}

// Close unloads the module once the work that uses it is done. Closing it again,
// or closing nil, does nothing.
func (m *Module) Close() error {
	if m != nil {
		m.close()
	}
	return nil
}

// MaxThreads returns the largest block that f can be launched with, given its
// registers and __launch_bounds__.
func (f *Function) MaxThreads() int { return f.info.MaxThreads }
