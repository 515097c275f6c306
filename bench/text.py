"""BERT-style sentence encoders, and sentences to show them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
import transformers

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


class HiddenState(torch.nn.Module):
    """An encoder with positional arguments and one output, as the exporters want it."""

    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any) -> Any:
        return self.encoder(
            input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids
        ).last_hidden_state


@dataclass(frozen=True)
class Encoder:
    """A BERT by its name on huggingface.co, with the sizes that build it without the network."""

    name: str
    layers: int
    width: int
    heads: int

    axes: ClassVar = {name: {0: "batch", 1: "tokens"} for name in (*INPUTS, "last_hidden_state")}

    def config(self) -> transformers.BertConfig:
        return transformers.BertConfig(
            num_hidden_layers=self.layers,
            hidden_size=self.width,
            num_attention_heads=self.heads,
            intermediate_size=4 * self.width,
        )

    def module(self, seeded: bool) -> torch.nn.Module:
        if not seeded:
            return HiddenState(transformers.BertModel.from_pretrained(self.name)).eval()
        torch.manual_seed(0)
        encoder = transformers.BertModel(self.config())
        with torch.no_grad():
            # Biases start at zero and norms at one, where dropping either would go unseen.
            for parameter in encoder.parameters():
                parameter += 0.05 * torch.randn_like(parameter)
        return HiddenState(encoder).eval()

    def samples(self, seeded: bool) -> list[Arrays]:
        if seeded:
            return [seeded_tokens(*batch, self.config().vocab_size) for batch in BATCHES]
        tokenise = transformers.AutoTokenizer.from_pretrained(self.name)
        batches = [
            tokenise(texts, padding=True, truncation=True, max_length=limit, return_tensors="np")
            for texts, limit in BATCHES
        ]
        return [{name: batch[name].astype(np.int64) for name in INPUTS} for batch in batches]
