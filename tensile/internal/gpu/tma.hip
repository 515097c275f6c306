// Hopper's copy engine, and the barriers in shared memory that it signals.

DEVICE u32 shared_address(const void* shared) { return __cvta_generic_to_shared(shared); }

// A phase of a Barrier ends once its arrivals, and the bytes that it expects, have all come.
struct Barrier {
  u64 state;

  DEVICE void start(int arrivals) { asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)); }

  DEVICE void arrive() { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory"); }

  DEVICE void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes) : "memory");
  }

  // Arrives when this thread's calls of copy_async have finished.
  DEVICE void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(this)) : "memory");
  }

  // Waits for the end of a phase. It gives up in the end, so that a fault cannot hang the card.
  DEVICE void await(u32 parity) {
    for (u32 ended = 0, tries = 0;; tries++) {
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                   : "=r"(ended)
                   : "r"(shared_address(this)), "r"(parity)
                   : "memory");
      if (ended) return;
      if (tries == 1 << 24) __trap();
    }
  }
};

// The copy engine and wgmma see ordinary writes to shared memory only after this.
DEVICE void publish_shared_memory() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// A hipgo.TensorMap, of three dimensions.
struct alignas(64) TensorMap {
  u64 opaque[16];

  DEVICE void prefetch() const { asm volatile("prefetch.tensormap [%0];" ::"l"(this)); }

  // Starts to copy the box at (x, y, z), and tells a barrier of its bytes as they come.
  DEVICE void copy_box(void* shared, Barrier& barrier, int x, int y, int z) const {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5}], [%2];"
                 ::"r"(shared_address(shared)), "l"(this), "r"(shared_address(&barrier)), "r"(x), "r"(y), "r"(z)
                 : "memory");
  }
};
