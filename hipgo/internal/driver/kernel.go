//go:build cgo && linux

package driver

/*
#cgo noescape launch
#cgo nocallback launch
#cgo noescape encodeTensorMap
#cgo nocallback encodeTensorMap
#include "table.h"

static int parameterSize(Context *c, Handle function, size_t index, size_t *size) {
  ENTER(c);
  size_t offset;
  return c->runtime->cuFuncGetParamInfo(function, index, &offset, size);
}

static int allowSharedMemory(Context *c, Handle function, int bytes) {
  ENTER(c);
  return c->runtime->cuFuncSetAttribute(function, functionMaxDynamicShared, bytes);
}

// Go passes one buffer without pointers, which cgo need not check. The array of
// pointers is built here, and the driver lays the values out as the kernel wants.
static int launch(Context *c, Handle stream, Handle function, const unsigned *grid, const unsigned *block,
                  unsigned shared, bool dependent, unsigned char *values, const unsigned *offsets, int count) {
  void *params[count + 1];
  for (int i = 0; i < count; i++) params[i] = values + offsets[i];
  params[count] = NULL;
  if (!dependent) {
    return launchKernel(c, function, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared, stream, params, NULL);
  }
  ENTER(c);
  LaunchAttribute attribute = {launchDependent, {1}};
  LaunchConfig config = {{grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, shared, stream, &attribute, 1};
  return c->runtime->cuLaunchKernelEx(&config, function, params, NULL);
}

static int encodeTensorMap(Context *c, unsigned char *out, int type, unsigned rank, Handle base, const uint64_t *sizes,
                           const uint64_t *strides, const uint32_t *box, const uint32_t *steps, bool im2col,
                           const int *lower, const int *upper, int swizzle) {
  ENTER(c);
  _Alignas(128) unsigned char map[tensorMapSize];
  int status = im2col
      ? c->runtime->cuTensorMapEncodeIm2col(map, type, rank, base, sizes, strides, lower, upper, box[0], box[1], steps,
                                            tensorMapNoInterleave, swizzle, tensorMapPromote128, tensorMapFillZero)
      : c->runtime->cuTensorMapEncodeTiled(map, type, rank, base, sizes, strides, box, steps,
                                           tensorMapNoInterleave, swizzle, tensorMapPromote128, tensorMapFillZero);
  memcpy(out, map, sizeof map);
  return status;
}
*/
import "C"

import (
	"cmp"
	"unsafe"
)

func (x *context) LoadModule(image []byte) (Handle, func() error, error) {
	// A driver may load lazily, so the image lives as long as the module. The
	// zero at its end is for PTX, which is text.
	kept := unsafe.Pointer(C.CString(string(image)))
	var module C.Handle
	if err := x.check(C.moduleLoad(x.c, &module, kept)); err != nil {
		C.free(kept)
		return 0, nil, err
	}
	unload := func() error {
		defer C.free(kept)
		return x.check(C.moduleUnload(x.c, module))
	}
	return Handle(module), unload, nil
}

func (x *context) Function(module Handle, name string) (Function, error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var handle C.Handle
	if err := x.check(C.moduleFunction(x.c, &handle, C.Handle(module), cName)); err != nil {
		return Function{}, err
	}
	var threads, shared C.int
	status := C.functionAttribute(x.c, &threads, C.functionMaxThreads, handle)
	status = cmp.Or(status, C.functionAttribute(x.c, &shared, C.functionStaticShared, handle))
	if x.info.NVIDIA {
		// Past 48 KB a kernel must opt in. This is only a limit: a launch gets
		// what it asks for.
		status = cmp.Or(status, C.allowSharedMemory(x.c, handle, C.int(x.info.SharedMemory)-shared))
	}
	return Function{Handle(handle), int(threads), int(shared)}, x.check(status)
}

func (x *context) Parameters(function Handle) []int {
	if x.table.cuFuncGetParamInfo == nil {
		return nil
	}
	sizes := []int{}
	var size C.size_t
	for C.parameterSize(x.c, C.Handle(function), C.size_t(len(sizes)), &size) == 0 {
		sizes = append(sizes, int(size))
	}
	return sizes
}

func (x *context) Launch(stream, function Handle, shape Shape, values []byte, offsets []uint32) error {
	return x.check(C.launch(x.c, C.Handle(stream), C.Handle(function),
		(*C.uint)(&shape.Grid[0]), (*C.uint)(&shape.Block[0]), C.uint(shape.Shared), C.bool(shape.Dependent),
		(*C.uchar)(unsafe.SliceData(values)), (*C.uint)(unsafe.SliceData(offsets)), C.int(len(offsets))))
}

var (
	tensorMapTypes    = map[int]C.int{1: C.tensorMapUint8, 2: C.tensorMapUint16, 4: C.tensorMapUint32, 8: C.tensorMapUint64}
	tensorMapSwizzles = map[int]C.int{0: C.tensorMapNoSwizzle, 32: C.tensorMapSwizzle32, 64: C.tensorMapSwizzle64, 128: C.tensorMapSwizzle128}
)

func (x *context) EncodeTensorMap(m TensorMap) ([TensorMapSize]byte, error) {
	var encoded [C.tensorMapSize]byte
	status := C.encodeTensorMap(x.c, (*C.uchar)(&encoded[0]), tensorMapTypes[m.ElementSize], C.uint(m.Rank), C.Handle(m.Base),
		(*C.uint64_t)(&m.Sizes[0]), (*C.uint64_t)(&m.Strides[0]), (*C.uint32_t)(&m.Box[0]), (*C.uint32_t)(&m.Steps[0]),
		C.bool(m.Im2col), (*C.int)(&m.Lower[0]), (*C.int)(&m.Upper[0]), tensorMapSwizzles[m.Swizzle])
	return encoded, x.check(status)
}
