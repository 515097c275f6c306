// Everything that hipgo assumes about the vendors' libraries: signatures,
// constants and offsets. abi_test.go checks each against their real headers.
#include <stddef.h>
#include <stdint.h>

// A stream, event, module, function, graph, program or device address.
typedef uintptr_t Handle;

// X(our name, HIP's, CUDA's, parameters, arguments). Each returns a status.
#define COMMON_FUNCTIONS(X) \
  X(deviceCount, hipGetDeviceCount, cuDeviceGetCount, (int *n), (n)) \
  X(memInfo, hipMemGetInfo, cuMemGetInfo_v2, (size_t *available, size_t *total), (available, total)) \
  X(memAlloc, hipMalloc, cuMemAlloc_v2, (Handle *p, size_t n), (p, n)) \
  X(memFree, hipFree, cuMemFree_v2, (Handle p), (p)) \
  X(hostAlloc, hipHostMalloc, cuMemHostAlloc, (Handle *p, size_t n, unsigned flags), (p, n, flags)) \
  X(hostFree, hipHostFree, cuMemFreeHost, (Handle p), (p)) \
  X(memFill, hipMemsetD8Async, cuMemsetD8Async, (Handle p, unsigned char v, size_t n, Handle s), (p, v, n, s)) \
  X(streamCreate, hipStreamCreateWithFlags, cuStreamCreate, (Handle *s, unsigned flags), (s, flags)) \
  X(streamDestroy, hipStreamDestroy, cuStreamDestroy_v2, (Handle s), (s)) \
  X(streamSync, hipStreamSynchronize, cuStreamSynchronize, (Handle s), (s)) \
  X(streamQuery, hipStreamQuery, cuStreamQuery, (Handle s), (s)) \
  X(streamWait, hipStreamWaitEvent, cuStreamWaitEvent, (Handle s, Handle e, unsigned flags), (s, e, flags)) \
  X(eventCreate, hipEventCreateWithFlags, cuEventCreate, (Handle *e, unsigned flags), (e, flags)) \
  X(eventDestroy, hipEventDestroy, cuEventDestroy_v2, (Handle e), (e)) \
  X(eventRecord, hipEventRecord, cuEventRecord, (Handle e, Handle s), (e, s)) \
  X(eventSync, hipEventSynchronize, cuEventSynchronize, (Handle e), (e)) \
  X(eventElapsed, hipEventElapsedTime, cuEventElapsedTime, (float *ms, Handle from, Handle to), (ms, from, to)) \
  X(captureBegin, hipStreamBeginCapture, cuStreamBeginCapture_v2, (Handle s, int mode), (s, mode)) \
  X(captureEnd, hipStreamEndCapture, cuStreamEndCapture, (Handle s, Handle *g), (s, g)) \
  X(graphDestroy, hipGraphDestroy, cuGraphDestroy, (Handle g), (g)) \
  X(execCreate, hipGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, \
    (Handle *x, Handle g, unsigned long long flags), (x, g, flags)) \
  X(execDestroy, hipGraphExecDestroy, cuGraphExecDestroy, (Handle x), (x)) \
  X(execLaunch, hipGraphLaunch, cuGraphLaunch, (Handle x, Handle s), (x, s)) \
  X(moduleLoad, hipModuleLoadData, cuModuleLoadData, (Handle *m, const void *image), (m, image)) \
  X(moduleUnload, hipModuleUnload, cuModuleUnload, (Handle m), (m)) \
  X(moduleFunction, hipModuleGetFunction, cuModuleGetFunction, (Handle *f, Handle m, const char *name), (f, m, name)) \
  X(functionAttribute, hipFuncGetAttribute, cuFuncGetAttribute, (int *value, int which, Handle f), (value, which, f)) \
  X(launchKernel, hipModuleLaunchKernel, cuLaunchKernel, \
    (Handle f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, \
     Handle s, void **params, void **extra), (f, gx, gy, gz, bx, by, bz, shared, s, params, extra))

// X(name, result, parameters), for what the vendors do differently.
#define HIP_FUNCTIONS(X) \
  X(hipSetDevice, int, (int)) \
  X(hipGetErrorString, const char *, (int)) \
  X(hipGetDevicePropertiesR0600, int, (void *, int)) \
  X(hipMemcpyAsync, int, (Handle, Handle, size_t, int, Handle))

#define CUDA_FUNCTIONS(X) \
  X(cuInit, int, (unsigned)) \
  X(cuDriverGetVersion, int, (int *)) \
  X(cuGetErrorString, int, (int, const char **)) \
  X(cuDeviceGet, int, (int *, int)) \
  X(cuDeviceGetName, int, (char *, int, int)) \
  X(cuDeviceGetAttribute, int, (int *, int, int)) \
  X(cuDeviceTotalMem_v2, int, (size_t *, int)) \
  X(cuDevicePrimaryCtxRetain, int, (Handle *, int)) \
  X(cuCtxSetCurrent, int, (Handle)) \
  X(cuMemcpyAsync, int, (Handle, Handle, size_t, Handle)) \
  X(cuFuncSetAttribute, int, (Handle, int, int)) \
  X(cuLaunchKernelEx, int, (const LaunchConfig *, Handle, void **, void **)) \
  X(cuTensorMapEncodeTiled, int, (void *, int, uint32_t, Handle, const uint64_t *, const uint64_t *, \
                                  const uint32_t *, const uint32_t *, int, int, int, int)) \
  X(cuTensorMapEncodeIm2col, int, (void *, int, uint32_t, Handle, const uint64_t *, const uint64_t *, const int *, \
                                   const int *, uint32_t, uint32_t, const uint32_t *, int, int, int, int))

// From CUDA 12.4. The simulator has it too, as hipsimFuncGetParamInfo.
#define OPTIONAL_CUDA_FUNCTIONS(X) X(cuFuncGetParamInfo, int, (Handle, size_t, size_t *, size_t *))

// X(our name, hiprtc's, NVRTC's, parameters, arguments). Each returns a status.
#define COMPILER_FUNCTIONS(X) \
  X(compilerVersion, hiprtcVersion, nvrtcVersion, (int *major, int *minor), (major, minor)) \
  X(programCreate, hiprtcCreateProgram, nvrtcCreateProgram, \
    (Handle *p, const char *source, const char *name, int n, const char **headers, const char **names), \
    (p, source, name, n, headers, names)) \
  X(programDestroy, hiprtcDestroyProgram, nvrtcDestroyProgram, (Handle *p), (p)) \
  X(programCompile, hiprtcCompileProgram, nvrtcCompileProgram, (Handle p, int n, const char **options), (p, n, options)) \
  X(programLogSize, hiprtcGetProgramLogSize, nvrtcGetProgramLogSize, (Handle p, size_t *n), (p, n)) \
  X(programLog, hiprtcGetProgramLog, nvrtcGetProgramLog, (Handle p, char *log), (p, log)) \
  X(programCodeSize, hiprtcGetCodeSize, nvrtcGetCUBINSize, (Handle p, size_t *n), (p, n)) \
  X(programCode, hiprtcGetCode, nvrtcGetCUBIN, (Handle p, char *code), (p, code))

#define NVRTC_FUNCTIONS(X) \
  X(nvrtcGetNumSupportedArchs, int, (int *)) \
  X(nvrtcGetSupportedArchs, int, (int *))

// hiprtc cannot list its architectures, but the library under it can.
#define COMGR_FUNCTIONS(X) \
  X(amd_comgr_get_isa_count, int, (size_t *)) \
  X(amd_comgr_get_isa_name, int, (size_t, const char **))

// X(our name, value, HIP's expression, CUDA's).
#define COMMON_CONSTANTS(X) \
  X(statusOutOfMemory, 2, hipErrorOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY) \
  X(statusNoDevice, 100, hipErrorNoDevice, CUDA_ERROR_NO_DEVICE) \
  X(statusNotFound, 500, hipErrorNotFound, CUDA_ERROR_NOT_FOUND) \
  X(statusNotReady, 600, hipErrorNotReady, CUDA_ERROR_NOT_READY) \
  X(hostPortable, 1, hipHostMallocPortable, CU_MEMHOSTALLOC_PORTABLE) \
  X(hostMapped, 2, hipHostMallocMapped, CU_MEMHOSTALLOC_DEVICEMAP) \
  X(streamNonBlocking, 1, hipStreamNonBlocking, CU_STREAM_NON_BLOCKING) \
  X(eventDefault, 0, hipEventDefault, CU_EVENT_DEFAULT) \
  X(captureRelaxed, 2, hipStreamCaptureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED) \
  X(functionMaxThreads, 0, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) \
  X(functionStaticShared, 1, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)

// X(our name, value, the vendor's expression).
#define HIP_CONSTANTS(X) \
  X(copyInferDirection, 4, hipMemcpyDefault) \
  X(propertiesSize, 1472, sizeof(hipDeviceProp_tR0600)) \
  X(propertyName, 0, offsetof(hipDeviceProp_tR0600, name)) \
  X(propertyMemory, 288, offsetof(hipDeviceProp_tR0600, totalGlobalMem)) \
  X(propertyShared, 296, offsetof(hipDeviceProp_tR0600, sharedMemPerBlock)) \
  X(propertyWarpSize, 308, offsetof(hipDeviceProp_tR0600, warpSize)) \
  X(propertyUnits, 388, offsetof(hipDeviceProp_tR0600, multiProcessorCount)) \
  X(propertyL2, 616, offsetof(hipDeviceProp_tR0600, l2CacheSize)) \
  X(propertyArch, 1160, offsetof(hipDeviceProp_tR0600, gcnArchName))

#define CUDA_CONSTANTS(X) \
  X(attributeWarpSize, 10, CU_DEVICE_ATTRIBUTE_WARP_SIZE) \
  X(attributeUnits, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) \
  X(attributeL2, 38, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE) \
  X(attributeMajor, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) \
  X(attributeMinor, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) \
  X(attributeShared, 97, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) \
  X(functionMaxDynamicShared, 8, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) \
  X(launchDependent, 6, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) \
  X(launchAttributeSize, sizeof(LaunchAttribute), sizeof(CUlaunchAttribute)) \
  X(launchAttributeValue, offsetof(LaunchAttribute, value), offsetof(CUlaunchAttribute, value)) \
  X(launchConfigSize, sizeof(LaunchConfig), sizeof(CUlaunchConfig)) \
  X(launchConfigStream, offsetof(LaunchConfig, stream), offsetof(CUlaunchConfig, hStream)) \
  X(launchConfigCount, offsetof(LaunchConfig, attributeCount), offsetof(CUlaunchConfig, numAttrs)) \
  X(tensorMapSize, 128, sizeof(CUtensorMap)) \
  X(tensorMapUint8, 0, CU_TENSOR_MAP_DATA_TYPE_UINT8) \
  X(tensorMapUint16, 1, CU_TENSOR_MAP_DATA_TYPE_UINT16) \
  X(tensorMapUint32, 2, CU_TENSOR_MAP_DATA_TYPE_UINT32) \
  X(tensorMapUint64, 4, CU_TENSOR_MAP_DATA_TYPE_UINT64) \
  X(tensorMapNoInterleave, 0, CU_TENSOR_MAP_INTERLEAVE_NONE) \
  X(tensorMapNoSwizzle, 0, CU_TENSOR_MAP_SWIZZLE_NONE) \
  X(tensorMapSwizzle32, 1, CU_TENSOR_MAP_SWIZZLE_32B) \
  X(tensorMapSwizzle64, 2, CU_TENSOR_MAP_SWIZZLE_64B) \
  X(tensorMapSwizzle128, 3, CU_TENSOR_MAP_SWIZZLE_128B) \
  X(tensorMapPromote128, 2, CU_TENSOR_MAP_L2_PROMOTION_L2_128B) \
  X(tensorMapFillZero, 0, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)

typedef struct {
  uint64_t id;
  int value[16];
} LaunchAttribute;

typedef struct {
  unsigned grid[3], block[3], shared;
  Handle stream;
  const LaunchAttribute *attributes;
  unsigned attributeCount;
} LaunchConfig;

#define CONSTANT(name, value, ...) name = value,
enum { COMMON_CONSTANTS(CONSTANT) HIP_CONSTANTS(CONSTANT) CUDA_CONSTANTS(CONSTANT) };
