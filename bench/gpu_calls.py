"""The calls on which shale meets cuBLAS and cuDNN. bench/calls makes the same ones."""

import itertools
from dataclasses import dataclass

DIRECTIONS = ("forward", "backward-data", "backward-weights")


@dataclass(frozen=True)
class Call:
    """A routine that reads dense, row-major A and B, and writes C.

    gemm  C = A·B, m×k by k×n, for each of a batch
    trsm  C = A⁻¹·C or, transposed, C·A⁻ᵀ, where A is a lower triangle and C is m×n
    gemv  C = A·B, where A is m×k
    dot, nrm2, axpy, scal  on n elements: C = A·B, |A|, C + A/2, −C
    conv  k channels to n, on a batch of m×m images, padded by half the taps
    """

    group: str
    routine: str
    type: str
    m: int = 1
    n: int = 1
    k: int = 1
    batch: int = 1
    transa: bool = False
    transb: bool = False
    taps: int = 1
    stride: int = 1
    direction: int = 0

    def __str__(self) -> str:
        if self.routine == "conv":
            layer = f"{self.taps}x{self.taps}/{self.stride} {self.k}>{self.n} at {self.m}"
            return f"{DIRECTIONS[self.direction]} {layer}"
        sizes = "x".join(str(size) for size in (self.m, self.n, self.k) if size > 1)
        order = "NT"[self.transa] + "NT"[self.transb] if self.m > 1 else ""
        batch = f"batch {self.batch}" if self.batch > 1 else ""
        return " ".join(filter(None, (self.type, self.routine, sizes, order, batch)))

    @property
    def images(self) -> list[tuple[int, ...]]:
        """A convolution's X, W and Y, as they lie in memory."""
        side = (self.m - 1) // self.stride + 1
        return [
            (self.batch, self.m, self.m, self.k),
            (self.n, self.taps, self.taps, self.k),
            (self.batch, side, side, self.n),
        ]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        m, n, k, batch = self.m, self.n, self.k, self.batch
        x, w, y = self.images
        shapes: dict[str, list[tuple[int, ...]]] = {
            "gemm": [(batch, m, k), (batch, k, n), (batch, m, n)],
            "trsm": [(n, n) if self.transa else (m, m), (1,), (m, n)],
            "gemv": [(m, k), (k,), (m,)],
            "dot": [(n,), (n,), (1,)],
            "nrm2": [(n,), (1,), (1,)],
            "axpy": [(n,), (1,), (n,)],
            "scal": [(1,), (1,), (n,)],
            "conv": [[x, w, y], [y, w, x], [x, y, w]][self.direction],
        }
        return shapes[self.routine]


CUBES = [(n, n, n) for n in (512, 1024, 2048, 4096, 8192)]
# BERT-base's layers at 4,096 and 128 tokens, and a 7B decoder's at 2,048.
TRANSFORMERS = [
    (4096, 2304, 768),
    (4096, 768, 768),
    (4096, 3072, 768),
    (4096, 768, 3072),
    (128, 3072, 768),
    (128, 768, 3072),
    (2048, 11008, 4096),
]
HALVES, FULL, EITHER = ("float16", "bfloat16"), ("float32", "float64"), (False, True)


def products() -> list[Call]:
    def each(group: str, types: tuple[str, ...], sizes: list[tuple[int, int, int]]) -> list[Call]:
        return [
            Call(group, "gemm", type_, *size, transa=transa, transb=transb)
            for type_, size, transa, transb in itertools.product(types, sizes, EITHER, EITHER)
        ]

    return [
        *each("half gemm", HALVES, CUBES + TRANSFORMERS),
        *each("sgemm", FULL[:1], CUBES[:4]),
        *each("dgemm", FULL[1:], CUBES[:4]),
    ]


def other_blas() -> list[Call]:
    calls = []
    for n, type_, turned in itertools.product((256, 1024, 4096), FULL, EITHER):
        calls.append(Call("trsm", "trsm", type_, n, n, transa=turned))
    for (n, batch), type_ in itertools.product(
        ((8, 10000), (16, 4000), (32, 2000), (64, 1000), (128, 200)), HALVES[:1] + FULL
    ):
        calls.append(Call("batched gemm", "gemm", type_, n, n, n, batch))
    for n, type_, turned in itertools.product((256, 2048, 8192), FULL, EITHER):
        calls.append(Call("gemv", "gemv", type_, m=n, k=n, transa=turned))
    for routine, n, type_ in itertools.product(
        ("dot", "nrm2", "axpy", "scal"), (10_000, 1_000_000, 32_000_000), FULL
    ):
        calls.append(Call("level 1", routine, type_, n=n))
    return calls


def resnet50() -> list[Call]:
    """Each distinct layer, in each direction."""
    layers, channels, side = [(224, 64, 3, 7, 2)], 64, 56
    for stage in range(4):
        width, stride = 64 << stage, min(stage + 1, 2)
        small = side // stride
        layers += [
            (side, 4 * width, channels, 1, stride),
            (side, width, channels, 1, 1),
            (side, width, width, 3, stride),
            (small, 4 * width, width, 1, 1),
            (small, width, 4 * width, 1, 1),
            (small, width, width, 3, 1),
        ]
        channels, side = 4 * width, small
    return [
        Call(f"conv {name}", "conv", "float16", m, n, k, 32, taps=taps, stride=step, direction=way)
        for way, name in enumerate(DIRECTIONS)
        for m, n, k, taps, step in dict.fromkeys(layers)
    ]


CALLS = products() + other_blas() + resnet50()
