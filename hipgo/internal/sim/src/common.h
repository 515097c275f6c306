// Statuses, the lock, and the devices.
#define API extern "C" __attribute__((visibility("default")))

using std::string;
using std::vector;

enum Status {
  success = 0,
  invalidValue = 1,
  outOfMemory = 2,
  invalidDevice = 101,
  invalidImage = 200,
  notFound = 500,
  notReady = 600,
  notCapturable = 900,
  firstFault = 10000,  // from here, each status is one fault with its own message
};

// One mutex guards all that calls of the runtime share, so one kernel runs at a time.
struct Lock {
  static inline pthread_mutex_t runtime = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t &mutex;
  explicit Lock(pthread_mutex_t &mutex = runtime) : mutex(mutex) { pthread_mutex_lock(&mutex); }
  ~Lock() { pthread_mutex_unlock(&mutex); }
};

__attribute__((format(printf, 1, 2))) static string format(const char *pattern, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(text, sizeof text, pattern, arguments);
  va_end(arguments);
  return text;
}

static vector<const char *> faults;

static int fault(const string &message) {
  faults.push_back(strdup(message.c_str()));
  return firstFault + faults.size() - 1;
}

API const char *hipGetErrorString(int status) {
  Lock lock;
  switch (status) {
    case outOfMemory: return "out of memory";
    case invalidDevice: return "invalid device ordinal";
    case invalidImage: return "not a code object of this simulator";
    case notFound: return "named symbol not found";
    case notCapturable: return "operation not permitted when stream is capturing";
  }
  size_t index = status - firstFault;
  return index < faults.size() ? faults[index] : "invalid argument";
}

struct Architecture {
  const char *name;
  int generation, warpSize;
};

// One device of each, in this order.
static const Architecture architectures[] = {
    {"gfx942", 9, 64}, {"gfx1100", 11, 32}, {"gfx90a", 9, 64}, {"gfx906", 9, 64}};
constexpr int deviceCount = sizeof architectures / sizeof *architectures;
constexpr size_t memoryBytes = size_t{8} << 30;
constexpr int poison = 0xff;  // a NaN in every floating-point type

static const size_t pageBytes = sysconf(_SC_PAGESIZE);
static thread_local int currentDevice;

static size_t roundUp(size_t n, size_t step) { return (n + step - 1) / step * step; }

// mapGuarded returns whole pages between two that fault, or null.
static unsigned char *mapGuarded(size_t bytes) {
  void *mapping = mmap(nullptr, bytes + 2 * pageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  unsigned char *pages = static_cast<unsigned char *>(mapping) + pageBytes;
  if (mprotect(pages, bytes, PROT_READ | PROT_WRITE) == 0) return pages;
  munmap(mapping, bytes + 2 * pageBytes);
  return nullptr;
}

API int hipGetDeviceCount(int *count) {
  *count = deviceCount;
  return success;
}

API int hipSetDevice(int device) {
  if (device < 0 || device >= deviceCount) return invalidDevice;
  currentDevice = device;
  return success;
}

// The offsets are those of driver/abi.h, which a test checks against the vendor's header.
API int hipGetDevicePropertiesR0600(char *properties, int device) {
  if (device < 0 || device >= deviceCount) return invalidDevice;
  auto set = [&](int offset, auto value) { memcpy(properties + offset, &value, sizeof value); };
  memset(properties, 0, 1472);
  strcpy(properties, "HIP simulator");
  set(288, memoryBytes);                         // totalGlobalMem
  set(296, size_t{hipsim::sharedMemoryBytes});   // sharedMemPerBlock
  set(308, architectures[device].warpSize);      // warpSize
  set(388, 4);                                   // multiProcessorCount
  set(616, 4 << 20);                             // l2CacheSize
  sprintf(properties + 1160, "%s:xnack-", architectures[device].name);  // gcnArchName
  return success;
}
