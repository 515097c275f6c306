// Fibers: stacks that take turns on one thread.
constexpr size_t stackBytes = 256 << 10;

#ifdef __x86_64__

// swapcontext makes a system call for the signal mask, and is 15 times slower.
struct Fiber {
  void *stackPointer;
};

extern "C" void switchFiber(Fiber *from, Fiber *to);
asm(R"(
  .pushsection .text
  .hidden switchFiber
  .globl switchFiber
switchFiber:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov (%rsi), %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

// prepareFiber makes the next switch to a fiber call entry, which must not return.
static void prepareFiber(Fiber *fiber, unsigned char *stack, size_t bytes, void (*entry)()) {
  void **top = reinterpret_cast<void **>(stack + bytes);
  memset(top - 8, 0, 8 * sizeof *top);  // six registers, entry, and entry's return address
  top[-2] = reinterpret_cast<void *>(entry);
  fiber->stackPointer = top - 8;
}

#else

using Fiber = ucontext_t;

static void switchFiber(Fiber *from, Fiber *to) { swapcontext(from, to); }

static void prepareFiber(Fiber *fiber, unsigned char *stack, size_t bytes, void (*entry)()) {
  getcontext(fiber);
  fiber->uc_stack.ss_sp = stack;
  fiber->uc_stack.ss_size = bytes;
  makecontext(fiber, entry, 0);
}

#endif
