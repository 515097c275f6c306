// hiprtc: preprocess, rewrite, and compile to a shared library.

// What every kernel is compiled against. A new header needs a line here.
extern "C" const char deviceHeaders[];
asm(R"(
  .pushsection .rodata
  .hidden deviceHeaders
  .globl deviceHeaders
deviceHeaders:
  .incbin "device/link.h"
  .incbin "device/language.h"
  .incbin "device/threads.h"
  .incbin "device/math.h"
  .incbin "device/matrix.h"
  .byte 0
  .popsection
)");

struct Program {
  string source, name, log, code;
};

enum { rtcInvalidOption = 5, rtcCompilationFailed = 6 };

static string readFile(const string &path) {
  string text;
  if (FILE *file = fopen(path.c_str(), "rbe")) {
    char chunk[1 << 14];
    while (size_t bytes = fread(chunk, 1, sizeof chunk, file)) text.append(chunk, bytes);
    fclose(file);
  }
  return text;
}

static bool runCompiler(const vector<string> &options, const vector<string> &more, const string &log) {
  vector<char *> arguments = {const_cast<char *>(HOST_COMPILER)};
  for (auto *list : {&options, &more}) {
    for (const string &option : *list) arguments.push_back(const_cast<char *>(option.c_str()));
  }
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  pid_t child;
  int status = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) {
    string why = format("cannot run %s: %s", HOST_COMPILER, strerror(status));
    writeFile(log, why.data(), why.size());
    return false;
  }
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return false;
  }
  return status == 0;
}

static string definitions(const Architecture *architecture) {
  string text = format("#define HIPSIM_ARCHITECTURE \"%s\"\n", architecture ? architecture->name : "");
  if (!architecture) return text;
  return text + format("#define __%s__ 1\n#define __GFX%d__ 1\n#define __AMDGCN_WAVEFRONT_SIZE__ %d\n",
                       architecture->name, architecture->generation, architecture->warpSize);
}

static bool build(Program &program, const Architecture *architecture, const vector<string> &options, const string &folder) {
  string source = folder + "/kernel.cpp", expanded = folder + "/kernel.ii", library = folder + "/kernel.so", log = folder + "/log";
  string text = definitions(architecture) + "#line 1 \"hipsim.h\"\n";
  text += deviceHeaders + ("#line 1 \"" + program.name + "\"\n") + program.source + "\n";
  bool built = writeFile(source, text.data(), text.size()) && runCompiler(options, {"-E", "-nostdinc", source, "-o", expanded}, log);
  if (built) {
    text = Rewriter(readFile(expanded)).rewrite();
    built = writeFile(expanded, text.data(), text.size()) &&
            runCompiler(options, {"-shared", "-fPIC", "-pipe", "-nostdlib", "-s", "-fvisibility=hidden", "-fno-gnu-unique",
                                  "-fno-exceptions", "-fno-rtti", "-fno-asynchronous-unwind-tables", "-fno-strict-aliasing",
                                  "-fno-math-errno", "-fsigned-char", "-Wno-attributes", "-Wno-psabi", "-fsanitize=alignment,bounds",
                                  "-fsanitize-undefined-trap-on-error", expanded, "-o", library, "-lgcc"}, log);
  }
  program.log = readFile(log);
  program.code = readFile(library);
  for (const string &path : {source, expanded, library, log}) unlink(path.c_str());
  return built;
}

static int compile(Program &program, const Architecture *architecture, const vector<string> &options) {
  string folder = temporaryTemplate();
  if (!mkdtemp(folder.data())) {
    program.log = "cannot make " + folder;
    return rtcCompilationFailed;
  }
  bool built = build(program, architecture, options, folder);
  rmdir(folder.c_str());
  return built ? int{success} : rtcCompilationFailed;
}

// Whether some text could tell one architecture from another.
static bool asksForArchitecture(const string &text) {
  for (const char *word : {"__gfx", "__GFX", "WAVEFRONT", "warpSize", "_mfma", "_wmma", "#include", "# include"}) {
    if (text.find(word) != string::npos) return true;
  }
  return false;
}

// compileForAll makes code that runs on every device, and remembers it, since
// tests will ask for the same text at the other warp width.
static int compileForAll(Program &program, const vector<string> &options, const string &key) {
  struct Entry {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    string code;
  };
  static std::map<string, Entry> remembered;
  Entry *entry;
  {
    Lock lock;
    entry = &remembered[key];
  }
  Lock lock(entry->mutex);
  program.code = entry->code;
  int status = program.code.empty() ? compile(program, nullptr, options) : success;
  entry->code = program.code;
  return status;
}

API int hiprtcCompileProgram(Program *program, int count, const char **given) {
  const Architecture *architecture = nullptr;
  vector<string> options = {"-O0"};
  for (int i = 0; i < count; i++) {
    string option = given[i];
    for (const Architecture &known : architectures) {
      if (option == string("--offload-arch=") + known.name) architecture = &known;
    }
    // Other options tune a GPU's code, and mean nothing here.
    for (const char *prefix : {"-D", "-U", "-I", "-O", "-std="}) {
      if (option.rfind(prefix, 0) == 0) options.push_back(option);
    }
  }
  if (!architecture) return rtcInvalidOption;
  string whole = program->source;
  for (const string &option : options) whole += '\0' + option;
  return asksForArchitecture(whole) ? compile(*program, architecture, options) : compileForAll(*program, options, whole);
}

API int hiprtcVersion(int *major, int *minor) {
  *major = 1;
  *minor = 0;
  return success;
}

API int hiprtcCreateProgram(Program **program, const char *source, const char *name, int, const char **, const char **) {
  *program = new Program{source, name, "", ""};
  return success;
}

API int hiprtcDestroyProgram(Program **program) {
  delete *program;
  return success;
}

API int hiprtcGetProgramLogSize(Program *program, size_t *bytes) {
  *bytes = program->log.size();
  return success;
}

API int hiprtcGetProgramLog(Program *program, char *log) {
  program->log.copy(log, string::npos);
  return success;
}

API int hiprtcGetCodeSize(Program *program, size_t *bytes) {
  *bytes = program->code.size();
  return success;
}

API int hiprtcGetCode(Program *program, char *code) {
  program->code.copy(code, string::npos);
  return success;
}

API int amd_comgr_get_isa_count(size_t *count) {
  *count = deviceCount;
  return success;
}

API int amd_comgr_get_isa_name(size_t index, const char **name) {
  if (index >= deviceCount) return invalidValue;
  *name = strdup(format("amdgcn-amd-amdhsa--%s", architectures[index].name).c_str());
  return success;
}
