"""A bidirectional LSTM that tags tokens. Its weights are always seeded."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch

from layout import Arrays

VOCABULARY, WIDTH, LAYERS, TAGS = 10000, 256, 2, 17


class BiLSTM(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = torch.nn.Embedding(VOCABULARY, WIDTH)
        self.lstm = torch.nn.LSTM(WIDTH, WIDTH, LAYERS, batch_first=True, bidirectional=True)
        self.score = torch.nn.Linear(2 * WIDTH, TAGS)

    def forward(self, ids: Any) -> Any:
        return self.score(self.lstm(self.embed(ids))[0])


@dataclass(frozen=True)
class Tagger:
    axes: ClassVar = {name: {0: "batch", 1: "tokens"} for name in ("ids", "scores")}

    def module(self, seeded: bool) -> torch.nn.Module:
        torch.manual_seed(0)
        return BiLSTM().eval()

    def samples(self, seeded: bool) -> list[Arrays]:
        random = np.random.default_rng(0)
        return [{"ids": random.integers(0, VOCABULARY, shape)} for shape in ((1, 64), (3, 11))]
