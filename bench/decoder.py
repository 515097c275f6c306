"""Language models that take and return their cache of keys and values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers

from hub import Checkpoint, Positional
from layout import Arrays

# Batch, new tokens and cached tokens: a decoding step, a prompt, and a prompt's next piece.
STEPS = [(1, 1, 127), (1, 9, 0), (2, 3, 5)]


def step(network: torch.nn.Module, ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
    cache = transformers.DynamicCache()
    for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
        cache.update(keys, values, layer)
    result = network(
        ids, attention_mask=mask, position_ids=positions, past_key_values=cache, use_cache=True
    )
    layers = result.past_key_values.layers
    return result.logits, *(each for layer in layers for each in (layer.keys, layer.values))


@dataclass(frozen=True)
class Decoder:
    """Its inputs and outputs have the names that Hugging Face's own exports use."""

    checkpoint: Checkpoint

    def cache_names(self, prefix: str) -> list[str]:
        layers = range(self.checkpoint.config().num_hidden_layers)
        return [f"{prefix}.{layer}.{kind}" for layer in layers for kind in ("key", "value")]

    @property
    def axes(self) -> dict[str, dict[int, str]]:
        new = {0: "batch", 1: "tokens"}
        return {
            "input_ids": new,
            "attention_mask": {0: "batch", 1: "total"},
            "position_ids": new,
            **{name: {0: "batch", 2: "past"} for name in self.cache_names("past_key_values")},
            "logits": new,
            **{name: {0: "batch", 2: "total"} for name in self.cache_names("present")},
        }

    def module(self, seeded: bool) -> torch.nn.Module:
        return Positional(self.checkpoint.load(seeded), step).eval()

    def samples(self, seeded: bool) -> list[Arrays]:
        config, random = self.checkpoint.config(), np.random.default_rng(0)
        heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
        size = config.hidden_size // config.num_attention_heads

        def sample(batch: int, tokens: int, past: int) -> Arrays:
            cache = {
                name: random.standard_normal((batch, heads, past, size), dtype=np.float32)
                for name in self.cache_names("past_key_values")
            }
            return {
                "input_ids": random.integers(0, config.vocab_size, (batch, tokens)),
                "attention_mask": np.ones((batch, past + tokens), dtype=np.int64),
                "position_ids": np.tile(np.arange(past, past + tokens), (batch, 1)),
                **cache,
            }

        return [sample(*sizes) for sizes in STEPS]
