// The simulator: the part of the HIP runtime and hiprtc that hipgo calls, with
// kernels compiled by the host's C++ compiler and run on the host.
//
// It is one translation unit, so the standard headers are parsed once.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "device/link.h"

// Each file uses only those before it.
#include "common.h"
#include "fiber.h"
#include "block.h"
#include "matrix.h"
#include "stream.h"
#include "memory.h"
#include "module.h"
#include "rewrite.h"
#include "compiler.h"
