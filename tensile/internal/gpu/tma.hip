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

// A hipgo.TensorMap, of three dimensions, or of five for patches.
struct alignas(64) TensorMap {
  u64 opaque[16];

  DEVICE void prefetch() const { asm volatile("prefetch.tensormap [%0];" ::"l"(this)); }

  // Starts to copy the box at (x, y, z), and tells a barrier of its bytes as they come.
  DEVICE void copy_box(void* shared, Barrier& barrier, int x, int y, int z) const {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5}], [%2];"
                 ::"r"(shared_address(shared)), "l"(this), "r"(shared_address(&barrier)), "r"(x), "r"(y), "r"(z)
                 : "memory");
  }

  // The same for the pixels from one on. Each is spatial coordinates and then an image, or a channel.
  DEVICE void copy_patches(void* shared, Barrier& barrier, const int (&pixel)[4], const int (&tap)[4]) const {
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%3, %4, %5, %6, %7}], [%2], {%8, %9, %10};"
                 ::"r"(shared_address(shared)), "l"(this), "r"(shared_address(&barrier)), "r"(tap[3]),
                 "r"(pixel[0]), "r"(pixel[1]), "r"(pixel[2]), "r"(pixel[3]), "h"(u16(tap[0])), "h"(u16(tap[1])), "h"(u16(tap[2]))
                 : "memory");
  }

  // Starts to copy a box the other way.
  DEVICE void store_box(const void* shared, int x, int y, int z) const {
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%1, {%2, %3, %4}], [%0]; cp.async.bulk.commit_group;"
                 ::"r"(shared_address(shared)), "l"(this), "r"(x), "r"(y), "r"(z)
                 : "memory");
  }
};

// Waits until this thread's calls of store_box have read their shared memory.
DEVICE void await_stored_boxes() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }
