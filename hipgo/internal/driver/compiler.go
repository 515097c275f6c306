//go:build cgo && linux

package driver

/*
#include "table.h"

static int nvrtcArchCount(Compiler *t, int *n) { return t->nvrtcGetNumSupportedArchs(n); }
static int nvrtcArchs(Compiler *t, int *archs) { return t->nvrtcGetSupportedArchs(archs); }
static int comgrArchCount(Compiler *t, size_t *n) { return t->amd_comgr_get_isa_count(n); }
static int comgrArch(Compiler *t, size_t i, const char **name) { return t->amd_comgr_get_isa_name(i, name); }
*/
import "C"

import (
	"fmt"
	"path/filepath"
	"strings"
	"unsafe"
)

type compiler struct {
	table         *C.Compiler
	identity      string
	archOption    string
	architectures []string
}

// HIPRTC loads AMD's compiler.
func HIPRTC() (Compiler, error) {
	lib, err := findLibrary([]string{"libhiprtc.so.7", "libhiprtc.so.6"}, rocmFolders())
	if err != nil {
		return nil, err
	}
	// The comgr that this hiprtc will load is the one beside it.
	var comgr library
	for _, name := range []string{"libamd_comgr.so.3", "libamd_comgr.so.2"} {
		if comgr, err = openLibrary(filepath.Join(filepath.Dir(lib.path), name)); err == nil {
			return bindHIPRTC(lib, comgr)
		}
	}
	return nil, fmt.Errorf("%s needs libamd_comgr: %w", lib.path, err)
}

func bindHIPRTC(lib, comgr library) (Compiler, error) {
	c, err := bindCompiler(lib, false, "--offload-arch=")
	if err != nil {
		return nil, err
	}
	if err := comgr.lacks(C.bindComgr(c.table, comgr.handle)); err != nil {
		return nil, err
	}
	c.identity += " " + comgr.identity()
	var count C.size_t
	C.comgrArchCount(c.table, &count)
	for i := range count {
		var triple *C.char
		if C.comgrArch(c.table, i, &triple) == 0 {
			_, arch, _ := strings.Cut(C.GoString(triple), "--") // amdgcn-amd-amdhsa--gfx942
			c.architectures = append(c.architectures, arch)
		}
	}
	return c, nil
}

// NVRTC loads NVIDIA's compiler: the newest whose code the driver, if there is
// one, can run.
func NVRTC() (Compiler, error) {
	names := []string{"libnvrtc.so.13", "libnvrtc.so.12"}
	if cudaMajorVersion() == 12 {
		names = names[1:]
	}
	lib, err := findLibrary(names, cudaFolders())
	if err != nil {
		return nil, err
	}
	c, err := bindCompiler(lib, true, "--gpu-architecture=")
	if err != nil {
		return nil, err
	}
	var count C.int
	C.nvrtcArchCount(c.table, &count)
	capabilities := make([]C.int, count)
	C.nvrtcArchs(c.table, unsafe.SliceData(capabilities))
	for _, capability := range capabilities {
		arch := fmt.Sprintf("sm_%d", capability)
		c.architectures = append(c.architectures, arch)
		if capability >= 90 {
			c.architectures = append(c.architectures, arch+"a")
		}
	}
	return c, nil
}

func bindCompiler(lib library, nvidia bool, archOption string) (*compiler, error) {
	table := (*C.Compiler)(C.calloc(1, C.sizeof_Compiler))
	table.nvidia = C.bool(nvidia)
	if err := lib.lacks(C.bindCompiler(table, lib.handle)); err != nil {
		C.free(unsafe.Pointer(table))
		return nil, err
	}
	var major, minor C.int
	C.compilerVersion(table, &major, &minor)
	return &compiler{table: table, identity: fmt.Sprintf("%d.%d %s", major, minor, lib.identity()), archOption: archOption}, nil
}

func (c *compiler) Identity() string { return c.identity }

func (c *compiler) Architectures() []string { return c.architectures }

func (c *compiler) Compile(arch, source string, options []string) ([]byte, string, error) {
	var texts []*C.char
	for _, text := range append([]string{source, "kernel.hip", c.archOption + arch}, options...) {
		texts = append(texts, C.CString(text))
		defer C.free(unsafe.Pointer(texts[len(texts)-1]))
	}
	cSource, cName, cOptions := texts[0], texts[1], texts[2:]

	var program C.Handle
	if status := C.programCreate(c.table, &program, cSource, cName, 0, nil, nil); status != 0 {
		return nil, "", compilerError(status)
	}
	defer C.programDestroy(c.table, &program)
	status := C.programCompile(c.table, program, C.int(len(cOptions)), &cOptions[0])
	log := c.log(program)
	if status != 0 {
		return nil, log, compilerError(status)
	}
	var size C.size_t
	if status := C.programCodeSize(c.table, program, &size); status != 0 || size == 0 {
		return nil, log, compilerError(status)
	}
	code := make([]byte, size)
	if status := C.programCode(c.table, program, (*C.char)(unsafe.Pointer(&code[0]))); status != 0 {
		return nil, log, compilerError(status)
	}
	return code, log, nil
}

func (c *compiler) log(program C.Handle) string {
	var size C.size_t
	C.programLogSize(c.table, program, &size)
	log := make([]byte, size+1)
	C.programLog(c.table, program, (*C.char)(unsafe.Pointer(&log[0])))
	return strings.TrimSpace(cString(log))
}

func compilerError(status C.int) error {
	return &Error{Status: int(status), Message: "the compiler made no code"}
}
