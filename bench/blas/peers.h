// Calls through CBLAS function pointers, for the cases that cases.go describes.

enum { GEMM, GEMM_BATCH, TRSM, SYRK, GEMV, DOT, AXPY, SCAL, NORM };
enum { ROW_MAJOR = 101, NO_TRANS = 111, TRANS = 112, LOWER = 122, NON_UNIT = 131, LEFT = 141, RIGHT = 142 };

typedef struct {
  int routine, m, n, k, batch, transposed, transposed_b, lda, ldb;
  char kind;
} Call;

static void set_threads(void* function, long threads) { ((void (*)(long))function)(threads); }

// A scalar S is a number for the real types, and a pointer for the complex ones. An element has PARTS of type R.
#define DEFINE(name, R, PARTS, S, SCALAR)                                                                            \
  static void name(void* f, Call x, R* a, R* b, R* c, long times) {                                                  \
    static const R ones[2] = {1}, zeros[2] = {0}, halves[2] = {0.5}, minus[2] = {-1};                                \
    S one = SCALAR ones;                                                                                             \
    S zero = SCALAR zeros;                                                                                           \
    const int m = x.m, n = x.n, k = x.k, t = x.transposed ? TRANS : NO_TRANS;                                        \
    const int tb = x.transposed_b ? TRANS : NO_TRANS;                                                                \
    while (times-- > 0) switch (x.routine) {                                                                         \
      case GEMM:                                                                                                     \
        for (int i = 0; i < x.batch * PARTS; i += PARTS)                                                             \
          ((void (*)(int, int, int, int, int, int, S, R*, int, R*, int, S, R*, int))f)(                              \
              ROW_MAJOR, t, tb, m, n, k, one, a + i * m * k, x.lda, b + i * k * n, x.ldb, zero, c + i * m * n, n);   \
        break;                                                                                                       \
      case GEMM_BATCH:                                                                                               \
        ((void (*)(int, int, int, int, int, int, S, R*, int, int, R*, int, int, S, R*, int, int, int))f)(            \
            ROW_MAJOR, t, t, m, n, k, one, a, k, m * k, b, n, k * n, zero, c, n, m * n, x.batch);                    \
        break;                                                                                                       \
      case TRSM:                                                                                                     \
        ((void (*)(int, int, int, int, int, int, int, S, R*, int, R*, int))f)(                                       \
            ROW_MAJOR, x.transposed ? RIGHT : LEFT, LOWER, t, NON_UNIT, m, n, one, a, n, c, n);                      \
        break;                                                                                                       \
      case SYRK:                                                                                                     \
        ((void (*)(int, int, int, int, int, S, R*, int, S, R*, int))f)(ROW_MAJOR, LOWER, t, n, k, one, a, k, zero, c, n); \
        break;                                                                                                       \
      case GEMV:                                                                                                     \
        ((void (*)(int, int, int, int, S, R*, int, R*, int, S, R*, int))f)(ROW_MAJOR, t, m, n, one, a, n, b, 1, zero, c, 1); \
        break;                                                                                                       \
      case DOT:                                                                                                      \
        *c = ((R(*)(int, R*, int, R*, int))f)(n, a, 1, b, 1);                                                        \
        break;                                                                                                       \
      case NORM:                                                                                                     \
        *c = ((R(*)(int, R*, int))f)(n, a, 1);                                                                       \
        break;                                                                                                       \
      case SCAL:                                                                                                     \
        ((void (*)(int, S, R*, int))f)(n, SCALAR minus, c, 1);                                                       \
        break;                                                                                                       \
      case AXPY:                                                                                                     \
        ((void (*)(int, S, R*, int, R*, int))f)(n, SCALAR halves, a, 1, c, 1);                                       \
    }                                                                                                                \
  }

DEFINE(repeat_s, float, 1, float, *)
DEFINE(repeat_d, double, 1, double, *)
DEFINE(repeat_c, float, 2, void*, (void*))
DEFINE(repeat_z, double, 2, void*, (void*))

static void repeat(void* function, Call call, void* a, void* b, void* c, long times) {
  switch (call.kind) {
    case 's': repeat_s(function, call, a, b, c, times); break;
    case 'd': repeat_d(function, call, a, b, c, times); break;
    case 'c': repeat_c(function, call, a, b, c, times); break;
    case 'z': repeat_z(function, call, a, b, c, times); break;
  }
}
