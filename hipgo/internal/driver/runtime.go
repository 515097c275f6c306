//go:build cgo && linux

package driver

/*
#include "table.h"

static const char *errorString(Runtime *r, int status) {
  const char *text = "unknown error";
  if (!r->nvidia) return r->hipGetErrorString(status);
  return r->cuGetErrorString(status, &text) ? "unknown error" : text;
}

static int countDevices(Runtime *r, int *n) {
  int status = r->nvidia ? r->cuInit(0) : 0;
  return status ? status : r->deviceCount(n);
}

static int hipProperties(Runtime *r, void *properties, int device) { return r->hipGetDevicePropertiesR0600(properties, device); }
static int cudaVersion(Runtime *r, int *version) { return r->cuDriverGetVersion(version); }
static int cudaDevice(Runtime *r, int *device, int ordinal) { return r->cuDeviceGet(device, ordinal); }
static int cudaName(Runtime *r, char *name, int size, int device) { return r->cuDeviceGetName(name, size, device); }
static int cudaMemory(Runtime *r, size_t *bytes, int device) { return r->cuDeviceTotalMem_v2(bytes, device); }
static int cudaAttribute(Runtime *r, int *value, int which, int device) { return r->cuDeviceGetAttribute(value, which, device); }
static int cudaRetain(Context *c) { return c->runtime->cuDevicePrimaryCtxRetain(&c->primary, c->device); }
*/
import "C"

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"
	"sync"
	"unsafe"
)

// gpuRuntime is libamdhip64 or libcuda.
type gpuRuntime struct {
	library
	table *C.Runtime
}

// HIP lists the GPUs of the HIP runtime at path, or of the system's if path is empty.
func HIP(path string) ([]Device, error) {
	var lib library
	var err error
	if path == "" {
		lib, err = findLibrary([]string{"libamdhip64.so.7", "libamdhip64.so.6"}, rocmFolders())
	} else {
		lib, err = openLibrary(path)
	}
	if err != nil {
		return nil, err
	}
	r, err := bindRuntime(lib, false)
	if err != nil {
		return nil, err
	}
	return r.devices(r.hipDevice)
}

// CUDA lists the GPUs of NVIDIA's driver.
func CUDA() ([]Device, error) {
	r, err := loadCUDA()
	if err != nil {
		return nil, err
	}
	return r.devices(r.cudaDevice)
}

var loadCUDA = sync.OnceValues(func() (*gpuRuntime, error) {
	lib, err := findLibrary([]string{"libcuda.so.1"}, []string{"/usr/local/nvidia/lib64", "/usr/lib/wsl/lib"})
	if err != nil {
		return nil, err
	}
	return bindRuntime(lib, true)
})

// cudaMajorVersion returns the newest CUDA whose code the driver runs, or 0
// without a driver.
func cudaMajorVersion() int {
	var version C.int
	if r, err := loadCUDA(); err == nil {
		C.cudaVersion(r.table, &version)
	}
	return int(version) / 1000
}

func bindRuntime(lib library, nvidia bool) (*gpuRuntime, error) {
	table := (*C.Runtime)(C.calloc(1, C.sizeof_Runtime))
	table.nvidia = C.bool(nvidia)
	if err := lib.lacks(C.bindRuntime(table, lib.handle)); err != nil {
		C.free(unsafe.Pointer(table))
		return nil, err
	}
	return &gpuRuntime{lib, table}, nil
}

func (r *gpuRuntime) check(status C.int) error {
	if status == 0 {
		return nil
	}
	err := &Error{Status: int(status), Message: C.GoString(C.errorString(r.table, status))}
	switch status {
	case C.statusOutOfMemory:
		err.kind = ErrOutOfMemory
	case C.statusNotFound:
		err.kind = ErrNotFound
	}
	return err
}

func (r *gpuRuntime) devices(describe func(ordinal C.int) (Info, C.int, error)) ([]Device, error) {
	var count C.int
	status := C.countDevices(r.table, &count)
	if status == C.statusNoDevice || status == 0 && count == 0 {
		return nil, fmt.Errorf("%s finds no device", r.path)
	}
	if status != 0 {
		return nil, fmt.Errorf("%s cannot start: %w", r.path, r.check(status))
	}
	var devices []Device
	for ordinal := range count {
		info, device, err := describe(ordinal)
		if err != nil {
			return nil, fmt.Errorf("%s cannot describe device %d: %w", r.path, ordinal, err)
		}
		devices = append(devices, Device{info, func() (Context, error) { return r.open(device, info) }})
	}
	return devices, nil
}

func (r *gpuRuntime) open(device C.int, info Info) (Context, error) {
	c := (*C.Context)(C.calloc(1, C.sizeof_Context))
	c.runtime, c.device = r.table, device
	if info.NVIDIA {
		if err := r.check(C.cudaRetain(c)); err != nil {
			C.free(unsafe.Pointer(c))
			return nil, err
		}
	}
	return &context{r, c, info}, nil
}

func (r *gpuRuntime) hipDevice(ordinal C.int) (Info, C.int, error) {
	properties := make([]byte, C.propertiesSize)
	if err := r.check(C.hipProperties(r.table, unsafe.Pointer(&properties[0]), ordinal)); err != nil {
		return Info{}, 0, err
	}
	// Code built without the suffixes of "gfx942:sramecc+:xnack-" runs in every mode.
	arch, _, _ := strings.Cut(cString(properties[C.propertyArch:]), ":")
	order := binary.NativeEndian
	info := Info{
		Name:         cString(properties[C.propertyName:]),
		Arch:         arch,
		Memory:       int(order.Uint64(properties[C.propertyMemory:])),
		SharedMemory: int(order.Uint64(properties[C.propertyShared:])),
		WarpSize:     int(order.Uint32(properties[C.propertyWarpSize:])),
		Units:        int(order.Uint32(properties[C.propertyUnits:])),
		L2:           int(order.Uint32(properties[C.propertyL2:])),
	}
	var err error
	if simulated := r.table.cuFuncGetParamInfo != nil; simulated {
		info.Simulator, err = bindHIPRTC(r.library, r.library)
	}
	return info, ordinal, err
}

func (r *gpuRuntime) cudaDevice(ordinal C.int) (Info, C.int, error) {
	var device C.int
	var memory C.size_t
	name := make([]byte, 256)
	status := C.cudaDevice(r.table, &device, ordinal)
	status = cmp.Or(status, C.cudaName(r.table, (*C.char)(unsafe.Pointer(&name[0])), C.int(len(name)), device))
	status = cmp.Or(status, C.cudaMemory(r.table, &memory, device))
	attribute := func(which C.int) int {
		var value C.int
		status = cmp.Or(status, C.cudaAttribute(r.table, &value, which, device))
		return int(value)
	}
	info := Info{
		Name:         cString(name),
		Arch:         fmt.Sprintf("sm_%d%d", attribute(C.attributeMajor), attribute(C.attributeMinor)),
		NVIDIA:       true,
		Memory:       int(memory),
		SharedMemory: attribute(C.attributeShared),
		WarpSize:     attribute(C.attributeWarpSize),
		Units:        attribute(C.attributeUnits),
		L2:           attribute(C.attributeL2),
	}
	if info.Arch == "sm_90" {
		info.Arch = "sm_90a" // which adds wgmma
	}
	return info, device, r.check(status)
}

func cString(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}
