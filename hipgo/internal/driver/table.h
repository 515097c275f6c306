// The function tables, and a wrapper for each entry, since cgo cannot call
// through a pointer.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "abi.h"

#define UNWRAP(...) __VA_ARGS__
#define COMMON_FIELD(name, hip, cuda, parameters, arguments) int (*name) parameters;
#define VENDOR_FIELD(name, result, parameters) result (*name) parameters;

// Each binder returns the first symbol that the library lacks, or NULL.
#define BIND(field, symbol) if (!(*(void **)&table->field = dlsym(library, symbol))) return symbol;
#define BIND_COMMON(name, hip, cuda, parameters, arguments) BIND(name, table->nvidia ? #cuda : #hip)
#define BIND_VENDOR(name, result, parameters) BIND(name, #name)

typedef struct {
  bool nvidia;
  COMMON_FUNCTIONS(COMMON_FIELD)
  HIP_FUNCTIONS(VENDOR_FIELD)
  CUDA_FUNCTIONS(VENDOR_FIELD)
  OPTIONAL_CUDA_FUNCTIONS(VENDOR_FIELD)
} Runtime;

static inline const char *bindRuntime(Runtime *table, void *library) {
  COMMON_FUNCTIONS(BIND_COMMON)
  if (table->nvidia) {
    CUDA_FUNCTIONS(BIND_VENDOR)
  } else {
    HIP_FUNCTIONS(BIND_VENDOR)
  }
  *(void **)&table->cuFuncGetParamInfo = dlsym(library, table->nvidia ? "cuFuncGetParamInfo" : "hipsimFuncGetParamInfo");
  return NULL;
}

typedef struct {
  bool nvidia;
  COMPILER_FUNCTIONS(COMMON_FIELD)
  NVRTC_FUNCTIONS(VENDOR_FIELD)
  COMGR_FUNCTIONS(VENDOR_FIELD)
} Compiler;

static inline const char *bindCompiler(Compiler *table, void *library) {
  COMPILER_FUNCTIONS(BIND_COMMON)
  if (table->nvidia) {
    NVRTC_FUNCTIONS(BIND_VENDOR)
  }
  return NULL;
}

static inline const char *bindComgr(Compiler *table, void *library) {
  COMGR_FUNCTIONS(BIND_VENDOR)
  return NULL;
}

#define COMPILER_WRAPPER(name, hip, cuda, parameters, arguments) \
  static inline int name(Compiler *table, UNWRAP parameters) { return table->name arguments; }
COMPILER_FUNCTIONS(COMPILER_WRAPPER)

typedef struct {
  Runtime *runtime;
  int device;
  Handle primary;  // CUDA's context
} Context;

// Both drivers keep the current device for each thread, and a goroutine changes
// threads between calls. So every call sets it first.
static inline int enter(Context *c) {
  return c->runtime->nvidia ? c->runtime->cuCtxSetCurrent(c->primary) : c->runtime->hipSetDevice(c->device);
}

#define ENTER(c) do { int status = enter(c); if (status) return status; } while (0)
#define RUNTIME_WRAPPER(name, hip, cuda, parameters, arguments) \
  static inline int name(Context *c, UNWRAP parameters) { ENTER(c); return c->runtime->name arguments; }
COMMON_FUNCTIONS(RUNTIME_WRAPPER)
