//go:build cgo && linux

package driver

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

// dlerror's text belongs to the thread, so it is copied within the same call.
static void *openLibrary(const char *name, char **why) {
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library) *why = strdup(dlerror());
  return library;
}

static const char *libraryPath(void *library) {
  struct link_map *map;
  return dlinfo(library, RTLD_DI_LINKMAP, &map) ? "" : map->l_name;
}
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unsafe"
)

// Available reports whether this build can load a driver.
const Available = true

// library is a shared library. None is ever unloaded: drivers own threads.
type library struct {
	handle unsafe.Pointer
	path   string
}

func openLibrary(name string) (library, error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var why *C.char
	handle := C.openLibrary(cName, &why)
	if handle == nil {
		defer C.free(unsafe.Pointer(why))
		return library{}, errors.New(C.GoString(why))
	}
	return library{handle, C.GoString(C.libraryPath(handle))}, nil
}

// findLibrary tries each name with the system's loader, and then in each folder.
func findLibrary(names, folders []string) (library, error) {
	var broken error
	for _, folder := range append([]string{""}, folders...) {
		for _, name := range names {
			path := filepath.Join(folder, name)
			found, err := openLibrary(path)
			if err == nil {
				return found, nil
			}
			if !strings.HasPrefix(err.Error(), path+": cannot open") {
				broken = cmp.Or(broken, err)
			}
		}
	}
	if broken != nil {
		return library{}, broken
	}
	return library{}, fmt.Errorf("no %s on the loader's path (LD_LIBRARY_PATH) or in %s",
		strings.Join(names, " or "), strings.Join(folders, ", "))
}

func rocmFolders() []string {
	return append(foldersUnder([]string{"ROCM_PATH", "HIP_PATH"}, "lib"), "/opt/rocm/lib")
}

func cudaFolders() []string {
	return append(foldersUnder([]string{"CUDA_HOME", "CUDA_PATH"}, "lib64", "lib"), "/usr/local/cuda/lib64", "/opt/cuda/lib64")
}

func foldersUnder(variables []string, names ...string) []string {
	var folders []string
	for _, variable := range variables {
		if root := os.Getenv(variable); root != "" {
			for _, name := range names {
				folders = append(folders, filepath.Join(root, name))
			}
		}
	}
	return folders
}

// identity names this build of the library. A version is not enough: hiprtc
// has reported the same one over several releases.
func (l library) identity() string {
	path, err := filepath.EvalSymlinks(l.path)
	if err != nil {
		return l.path
	}
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return fmt.Sprintf("%s %d %d", filepath.Base(path), info.Size(), info.ModTime().UnixNano())
}

// lacks turns a binder's result into an error.
func (l library) lacks(symbol *C.char) error {
	if symbol == nil {
		return nil
	}
	return fmt.Errorf("%s lacks %s: it is too old, or another library", l.path, C.GoString(symbol))
}
