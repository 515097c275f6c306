// Running a grid. Blocks run one after another. In a block each thread is a
// fiber, which runs until it returns or must wait for others.
namespace grid {

using hipsim::Index;

struct Launch {
  string name;
  const hipsim::Kernel *kernel;
  hipsim::State *state;
  void *library;
  size_t staticShared;
  int warpSize;
  Index grid, block;
  size_t dynamicShared;
  vector<string> arguments;
};

enum Place { unstarted, atWarpOperation, atBarrier, returned };

struct Thread {
  Fiber fiber;
  Index index;
  Place place;
  int line;
  unsigned char *stack;
};

constexpr int maxThreads = 1024;

static Thread threads[maxThreads], *running;
static Fiber scheduler;
static vector<unsigned char *> freeStacks;
static const Launch *launch;
static void **arguments;
static unsigned char *sharedPages;

// Lanes read one exchange while the first of them fill the other.
static hipsim::Exchange exchanges[2];
static int filling;

// A failure leaves every fiber where it is, and jumps back to run.
static sigjmp_buf escape;
static char failure[256];
static thread_local bool inKernel __attribute__((tls_model("initial-exec")));

[[noreturn]] __attribute__((format(printf, 1, 2))) static void fail(const char *pattern, ...) {
  va_list values;
  va_start(values, pattern);
  vsnprintf(failure, sizeof failure, pattern, values);
  va_end(values);
  siglongjmp(escape, 1);
}

static struct sigaction previousHandlers[NSIG];

static void onSignal(int signal, siginfo_t *info, void *context) {
  if (!inKernel) {
    struct sigaction &previous = previousHandlers[signal];
    if (previous.sa_flags & SA_SIGINFO) return previous.sa_sigaction(signal, info, context);
    sigaction(signal, &previous, nullptr);  // the instruction runs again, and meets it
    return;
  }
  const char *what = "a trap, a misaligned access, or an index outside its array";
  if (signal == SIGFPE) what = "an integer division by zero";
  if (signal == SIGSEGV || signal == SIGBUS) what = "an access outside any buffer";
  Index thread = launch->state->thread;
  fail("%s, at %p in thread (%u, %u, %u)", what, info->si_addr, thread.x, thread.y, thread.z);
}

static void setUp() {
  sharedPages = mapGuarded(hipsim::sharedMemoryBytes);
  struct sigaction action = {};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);  // as Go's handler, which this one calls, expects
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigaction(signal, &action, &previousHandlers[signal]);
}

static void waitAt(Place place, int line) {
  running->place = place;
  running->line = line;
  switchFiber(&running->fiber, &scheduler);
}

static void barrier(int line) { waitAt(atBarrier, line); }

static const hipsim::Exchange *exchange(const void *value, int bytes, int line) {
  hipsim::Exchange *mine = &exchanges[filling];
  memcpy(mine->lanes[launch->state->lane], value, bytes);
  waitAt(atWarpOperation, line);
  return mine;
}

static void multiply(hipsim::Product, const void *, int, void *, int);  // in matrix.h

static void threadMain() {
  launch->kernel->call(arguments);
  waitAt(returned, 0);
}

// Threads that never wait all use the same stack, which stays in the cache.
static unsigned char *takeStack() {
  if (freeStacks.empty()) {
    unsigned char *stack = mapGuarded(stackBytes);
    if (!stack) fail("no memory for a thread's stack");
    return stack;
  }
  unsigned char *stack = freeStacks.back();
  freeStacks.pop_back();
  return stack;
}

static void releaseStack(Thread &thread) {
  if (thread.stack) freeStacks.push_back(thread.stack);
  thread.stack = nullptr;
}

static void resume(Thread &thread, int lane) {
  if (thread.place == unstarted) {
    thread.stack = takeStack();
    size_t stagger = (&thread - threads) % 32 * 128;  // or every stack's top shares a cache set
    prepareFiber(&thread.fiber, thread.stack, stackBytes - stagger, threadMain);
  }
  running = &thread;
  launch->state->thread = thread.index;
  launch->state->lane = lane;
  switchFiber(&scheduler, &thread.fiber);
  if (thread.place == returned) releaseStack(thread);
}

static void requireTogether(const char *what, const Thread &a, const Thread &b) {
  if (a.place == b.place && a.line == b.line) return;
  char places[2][32];
  for (int i : {0, 1}) {
    const Thread &thread = i ? b : a;
    snprintf(places[i], sizeof *places, thread.place == returned ? "has returned" : "waits at line %d", thread.line);
  }
  fail("divergent %s: thread %td %s, and thread %td %s", what, &a - threads, places[0], &b - threads, places[1]);
}

// runWarp runs some lanes until each has returned or is at a barrier.
static void runWarp(Thread *lanes, int count) {
  for (;;) {
    const Thread *waiting = nullptr;
    for (int lane = 0; lane < count; lane++) {
      if (lanes[lane].place != returned) resume(lanes[lane], lane);
      if (lanes[lane].place == atWarpOperation) waiting = &lanes[lane];
    }
    if (!waiting) return;
    hipsim::Exchange &full = exchanges[filling];
    filling ^= 1;
    full.active = 0;
    for (int lane = 0; lane < launch->warpSize; lane++) {
      if (lane < count && lanes[lane].place != returned) {
        requireTogether("warp operation", *waiting, lanes[lane]);
        full.active |= 1ull << lane;
      } else {
        memset(full.lanes[lane], poison, hipsim::maxLaneBytes);
      }
    }
  }
}

// A warp runs as far ahead as barriers let it, so a missing one shows. Every
// other block takes its warps in reverse, to show it either way round.
static void runBlock(int count, bool reversed) {
  int width = launch->warpSize, warps = (count + width - 1) / width;
  for (int i = 0; i < count; i++) threads[i].place = unstarted;
  do {
    for (int i = 0; i < warps; i++) {
      int first = (reversed ? warps - 1 - i : i) * width;
      runWarp(threads + first, std::min(width, count - first));
    }
    for (int i = 1; i < count; i++) requireTogether("barrier", threads[0], threads[i]);
  } while (threads[0].place != returned);
}

// A module's __shared__ variables are its thread-local storage.
static void *staticSharedMemory() {
  void *memory = nullptr;
  dlsym(launch->library, "hipsim_shared_anchor");  // which makes this thread's copy
  dlinfo(launch->library, RTLD_DI_TLS_DATA, &memory);
  return memory;
}

static void runBlocks() {
  hipsim::State &state = *launch->state;
  Index grid = launch->grid, size = launch->block;
  size_t dynamicBytes = roundUp(launch->dynamicShared, 16);
  state = {{}, {}, size, grid, 0, launch->warpSize, sharedPages + hipsim::sharedMemoryBytes - dynamicBytes, barrier, exchange, multiply};
  unsigned count = size.x * size.y * size.z;
  for (unsigned i = 0; i < count; i++) threads[i].index = {i % size.x, i / size.x % size.y, i / size.x / size.y};
  void *staticShared = staticSharedMemory();
  for (uint64_t i = 0; i < uint64_t{grid.x} * grid.y * grid.z; i++) {
    state.block = {unsigned(i % grid.x), unsigned(i / grid.x % grid.y), unsigned(i / grid.x / grid.y)};
    memset(state.dynamicShared, poison, dynamicBytes);
    if (staticShared) memset(staticShared, poison, launch->staticShared);
    runBlock(count, i % 2);
  }
}

static int run(const Launch &what) {
  if (!sharedPages) setUp();
  vector<void *> pointers;
  for (const string &argument : what.arguments) pointers.push_back(const_cast<char *>(argument.data()));
  launch = &what;
  arguments = pointers.data();
  if (sigsetjmp(escape, true) == 0) {
    inKernel = true;
    runBlocks();
    inKernel = false;
    return success;
  }
  inKernel = false;
  for (Thread &thread : threads) releaseStack(thread);
  Index block = what.state->block;
  return fault(format("kernel %s, block (%u, %u, %u): %s", what.name.c_str(), block.x, block.y, block.z, failure));
}

}  // namespace grid
