// What the simulator and a compiled module know of each other.
namespace hipsim {

constexpr int maxLanes = 64;
constexpr int maxLaneBytes = 256;
constexpr int sharedMemoryBytes = 64 << 10;

struct Index {
  unsigned x, y, z;
};

// What each lane of a warp brought to one warp operation.
struct Exchange {
  alignas(64) unsigned char lanes[maxLanes][maxLaneBytes];
  unsigned long long active;
};

enum Instruction { mfma, wmma };
enum Element { tf32, float16, bfloat16, int8, uint8 };

struct Product {
  Instruction instruction;
  Element a, b;
};

// Each module has one, which the simulator keeps true of the running thread.
struct State {
  Index thread, block, blockSize, gridSize;
  int lane, lanes;
  unsigned char *dynamicShared;
  void (*barrier)(int line);
  const Exchange *(*exchange)(const void *value, int bytes, int line);
  // operands holds the lane's bytes of A, and then as many of B.
  void (*multiply)(Product product, const void *operands, int bytes, void *sums, int line);
};

// The compiler adds one after each kernel, named hipsim_kernel_NAME.
struct Kernel {
  void (*call)(void **arguments);
  const int *parameterSizes;  // ends with 0
  int maxThreads;
};

}  // namespace hipsim
