// Modules and launches. A code object is a shared library for the host.
struct Module {
  void *library;
  hipsim::State *state;
  size_t staticShared;
  int device;
  vector<struct Function *> functions;
};

struct Function {
  string name;
  const Module *module;
  const hipsim::Kernel *kernel;
};

static string temporaryTemplate() {
  const char *folder = getenv("TMPDIR");
  return string(folder && *folder ? folder : "/tmp") + "/hipsim-XXXXXX";
}

static bool writeFile(const string &path, const void *data, size_t bytes) {
  FILE *file = fopen(path.c_str(), "wbe");
  if (!file) return false;
  bool written = fwrite(data, 1, bytes, file) == bytes;
  return fclose(file) == 0 && written;
}

static void *loadLibrary(const ElfW(Ehdr) *image) {
  static int serial;  // the loader takes a name that it has seen for the same library
  static void *libm = dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);  // linking with it would slow every compile
  string folder = temporaryTemplate();
  if (!libm || !mkdtemp(folder.data())) return nullptr;
  string path = format("%s/%d.so", folder.c_str(), serial++);
  size_t bytes = image->e_shoff + image->e_shnum * image->e_shentsize;
  void *library = writeFile(path, image, bytes) ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  unlink(path.c_str());
  rmdir(folder.c_str());
  return library;
}

static size_t threadLocalBytes(const ElfW(Ehdr) *image) {
  auto *segments = reinterpret_cast<const ElfW(Phdr) *>(reinterpret_cast<const char *>(image) + image->e_phoff);
  for (int i = 0; i < image->e_phnum; i++) {
    if (segments[i].p_type == PT_TLS) return segments[i].p_memsz;
  }
  return 0;
}

API int hipModuleLoadData(Module **module, const ElfW(Ehdr) *image) {
  Lock lock;
  if (memcmp(image, ELFMAG, SELFMAG) != 0) return invalidImage;
  void *library = loadLibrary(image);
  if (!library) {
    const char *why = dlerror();
    return fault(why ? why : "the temporary folder cannot be written");
  }
  auto *state = static_cast<hipsim::State *>(dlsym(library, "hipsim_state"));
  auto *architecture = static_cast<const char *>(dlsym(library, "hipsim_architecture"));
  if (!state || !architecture || (*architecture && strcmp(architecture, architectures[currentDevice].name) != 0)) {
    dlclose(library);
    return fault("the code object is for another architecture");
  }
  *module = new Module{library, state, threadLocalBytes(image), currentDevice, {}};
  return success;
}

API int hipModuleUnload(Module *module) {
  Lock lock;
  dlclose(module->library);
  for (Function *function : module->functions) delete function;
  delete module;
  return success;
}

API int hipModuleGetFunction(Function **function, Module *module, const char *name) {
  Lock lock;
  void *kernel = dlsym(module->library, (string("hipsim_kernel_") + name).c_str());
  if (!kernel) return notFound;
  module->functions.push_back(*function = new Function{name, module, static_cast<hipsim::Kernel *>(kernel)});
  return success;
}

// Static shared memory is known only for a whole module, so it is given as 0.
API int hipFuncGetAttribute(int *value, int which, Function *function) {
  constexpr int maxThreadsPerBlock = 0;
  *value = which == maxThreadsPerBlock ? function->kernel->maxThreads : 0;
  return success;
}

API int hipsimFuncGetParamInfo(Function *function, size_t index, size_t *, size_t *bytes) {
  for (size_t i = 0; i <= index; i++) {
    if (!(*bytes = function->kernel->parameterSizes[i])) return invalidValue;
  }
  return success;
}

API int hipModuleLaunchKernel(Function *function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                              unsigned blockY, unsigned blockZ, unsigned sharedBytes, Stream *stream, char **arguments,
                              void **) {
  Lock lock;
  const Module &module = *function->module;
  if (module.device != currentDevice) return invalidDevice;
  if (uint64_t{blockX} * blockY * blockZ - 1 >= grid::maxThreads || sharedBytes > hipsim::sharedMemoryBytes) {
    return invalidValue;
  }
  grid::Launch launch = {function->name, function->kernel, module.state, module.library, module.staticShared,
                         architectures[module.device].warpSize, {gridX, gridY, gridZ}, {blockX, blockY, blockZ},
                         sharedBytes, {}};
  for (const int *bytes = function->kernel->parameterSizes; *bytes; bytes++) {
    launch.arguments.emplace_back(*arguments++, *bytes);
  }
  return streamOf(stream).add([launch] { return grid::run(launch); });
}
