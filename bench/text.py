"""BERT-style sentence encoders, and sentences to show them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
import transformers

from hub import Checkpoint, Positional
from layout import Arrays

INPUTS = ("input_ids", "attention_mask", "token_type_ids")

SENTENCES = [
    "The cat sat on the warm windowsill and watched the rain.",
    "Shale is a soft rock that splits into thin layers.",
    "Hello!",
    "A compiler translates a program from one language into another, and a good one makes it "
    "faster on the way.",
    "Où est le café le plus proche ?",
    "The night train to Vienna leaves from platform 9 at a quarter past ten.",
    "Knead the dough until it is smooth, cover it, and let it rise for about two hours.",
    "Multiplying two large matrices is mostly a matter of keeping the right numbers in the cache "
    "for as long as possible.",
]

# Each batch is padded to its longest text and cut at the given number of tokens.
BATCHES = [
    ([" ".join(SENTENCES * 2)], 128),
    (SENTENCES[:1], 512),
    (SENTENCES[1:4], 512),
    (SENTENCES, 512),
    ([" ".join(SENTENCES * 3), SENTENCES[0]], 301),
    ([""], 512),
]


def seeded_tokens(texts: list[str], limit: int, vocabulary: int) -> Arrays:
    """Random ids in about the shape that the tokeniser, which is a download, gives these texts."""
    lengths = np.array([min(2 + len(text) // 4, limit) for text in texts])
    mask = (np.arange(lengths.max()) < lengths[:, None]).astype(np.int64)
    ids = np.random.default_rng(0).integers(1, vocabulary, mask.shape) * mask
    return dict(zip(INPUTS, (ids, mask, np.zeros_like(mask)), strict=True))


def hidden_state(encoder: torch.nn.Module, *inputs: Any) -> Any:
    return encoder(**dict(zip(INPUTS, inputs, strict=True))).last_hidden_state


@dataclass(frozen=True)
class Encoder:
    """A BERT, or a relative that takes the same inputs."""

    checkpoint: Checkpoint

    axes: ClassVar = {name: {0: "batch", 1: "tokens"} for name in (*INPUTS, "last_hidden_state")}

    def module(self, seeded: bool) -> torch.nn.Module:
        return Positional(self.checkpoint.load(seeded), hidden_state).eval()

    def samples(self, seeded: bool) -> list[Arrays]:
        if seeded:
            vocabulary = self.checkpoint.config().vocab_size
            return [seeded_tokens(*batch, vocabulary) for batch in BATCHES]
        tokenise = transformers.AutoTokenizer.from_pretrained(self.checkpoint.name)
        batches = [
            tokenise(texts, padding=True, truncation=True, max_length=limit, return_tensors="np")
            for texts, limit in BATCHES
        ]
        return [{name: batch[name].astype(np.int64) for name in INPUTS} for batch in batches]


def translations() -> list[Arrays]:
    """Ids for an encoder and for its decoder."""
    random = np.random.default_rng(0)
    return [
        {
            "input_ids": random.integers(2, 30000, (batch, source)),
            "decoder_input_ids": random.integers(2, 30000, (batch, target)),
        }
        for batch, source, target in ((1, 32, 16), (2, 11, 5))
    ]
