package driver

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// checker compares a signature of abi.h with a vendor's. Each parameter must be
// passed in the same way, and what it points to must have the same size.
const checker = `
#include <type_traits>
#include "abi.h"

template <class T> constexpr bool opaque() {
  using U = std::remove_cv_t<T>;
  return std::is_void_v<U> || std::is_class_v<U>;
}
template <class Ours, class Theirs> constexpr bool same() {
  if constexpr (std::is_pointer_v<Ours>) {
    using A = std::remove_pointer_t<Ours>;
    using B = std::remove_pointer_t<Theirs>;
    if constexpr (!std::is_pointer_v<Theirs>) return false;
    else if constexpr (opaque<A>()) return opaque<B>();
    else return same<A, B>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}
template <class Ours> struct Signature;
template <class R, class... P> struct Signature<R(P...)> {
  template <class S, class... Q> static constexpr bool fits(S (*)(Q...)) {
    if constexpr (sizeof...(P) != sizeof...(Q)) return false;
    else return same<R, S>() && (same<P, Q>() && ...);
  }
};

#define VENDOR(name, result, parameters) static_assert(Signature<result parameters>::fits(name), #name);
#define AMD(name, hip, cuda, parameters, arguments) VENDOR(hip, int, parameters)
#define NVIDIA(name, hip, cuda, parameters, arguments) VENDOR(cuda, int, parameters)
#define VALUE(name, value, theirs) static_assert((long)(name) == (long)(theirs), #name);
#define AMD_VALUE(name, value, hip, cuda) VALUE(name, value, hip)
#define NVIDIA_VALUE(name, value, hip, cuda) VALUE(name, value, cuda)
`

// TestAgainstVendorHeaders needs each header under ROCM_PATH, CUDA_HOME or the
// compiler's own path (CPATH), and skips those that it does not find, unless
// SHALE_TEST_COMPILERS is set.
func TestAgainstVendorHeaders(t *testing.T) {
	for _, c := range []struct{ header, checks, wrong string }{
		{
			"hip/hip_runtime_api.h",
			"COMMON_FUNCTIONS(AMD) HIP_FUNCTIONS(VENDOR) COMMON_CONSTANTS(AMD_VALUE) HIP_CONSTANTS(VALUE)",
			"VENDOR(hipMemGetInfo, int, (int *, size_t *))",
		},
		{"hip/hiprtc.h", "COMPILER_FUNCTIONS(AMD)", "VENDOR(hiprtcVersion, int, (int *))"},
		{"amd_comgr/amd_comgr.h", "COMGR_FUNCTIONS(VENDOR)", "VENDOR(amd_comgr_get_isa_name, int, (int, const char **))"},
		{
			"cuda.h",
			"COMMON_FUNCTIONS(NVIDIA) CUDA_FUNCTIONS(VENDOR) OPTIONAL_CUDA_FUNCTIONS(VENDOR) COMMON_CONSTANTS(NVIDIA_VALUE) CUDA_CONSTANTS(VALUE)",
			"VALUE(attributeL2, , CU_DEVICE_ATTRIBUTE_WARP_SIZE)",
		},
		{"nvrtc.h", "COMPILER_FUNCTIONS(NVIDIA) NVRTC_FUNCTIONS(VENDOR)", "VENDOR(nvrtcVersion, int, (int *, float *))"},
	} {
		t.Run(filepath.Base(c.header), func(t *testing.T) {
			if _, err := compile(fmt.Sprintf("#if !__has_include(<%s>)\n#error\n#endif\n", c.header)); err != nil && os.Getenv("SHALE_TEST_COMPILERS") == "" {
				t.Skipf("no %s, or no C++ compiler", c.header)
			}
			source := fmt.Sprintf("#include <%s>\n%s%s\n", c.header, checker, c.checks)
			if log, err := compile(source); err != nil {
				t.Fatalf("%v\n%s", err, log)
			}
			if log, _ := compile(source + c.wrong); !strings.Contains(log, "static assert") {
				t.Errorf("the checker passed %s\n%s", c.wrong, log)
			}
		})
	}
}

func compile(source string) (string, error) {
	cmd := exec.Command(cmp.Or(os.Getenv("CXX"), "g++"), "-std=c++17", "-fsyntax-only", "-w", "-x", "c++", "-", "-I.",
		"-D__HIP_PLATFORM_AMD__", "-D__HIP_DISABLE_CPP_FUNCTIONS__",
		"-I"+filepath.Join(cmp.Or(os.Getenv("ROCM_PATH"), "/opt/rocm"), "include"),
		"-I"+filepath.Join(cmp.Or(os.Getenv("CUDA_HOME"), "/usr/local/cuda"), "include"))
	cmd.Stdin = strings.NewReader(source)
	log, err := cmd.CombinedOutput()
	return string(log), err
}
