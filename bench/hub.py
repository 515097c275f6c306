"""Networks of the transformers library, pretrained or seeded, in the form that exporters take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers

from layout import Arrays


class Positional(torch.nn.Module):
    """A network whose arguments and results are plain tensors, by position."""

    def __init__(self, network: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.call = network, call

    def forward(self, *inputs: Any) -> Any:
        return self.call(self.network, *inputs)


@dataclass(frozen=True)
class Checkpoint:
    """A class of transformers, and its weights' name on huggingface.co.

    The sizes are those that differ from the class's defaults: they build it with no download.
    """

    architecture: str
    name: str
    sizes: dict[str, Any] = field(default_factory=dict)
    part: str = ""
    """The path of a submodule, to use in place of the whole."""

    def config(self) -> Any:
        return getattr(transformers, self.architecture).config_class(**self.sizes)

    def load(self, seeded: bool) -> torch.nn.Module:
        architecture = getattr(transformers, self.architecture)
        if not seeded:
            network = architecture.from_pretrained(self.name, dtype=torch.float32)
            return network.get_submodule(self.part).eval()
        torch.manual_seed(0)
        network = architecture(self.config())
        with torch.no_grad():
            # Biases start at zero and norms at one, where dropping either would go unseen.
            for parameter in network.parameters():
                parameter += (0.05 if parameter.ndim == 1 else 0.02) * torch.randn_like(parameter)
        return network.get_submodule(self.part).eval()


@dataclass(frozen=True)
class Plain:
    """A checkpoint called with keyword arguments, whose outputs are fields of its result."""

    checkpoint: Checkpoint
    inputs: dict[str, dict[int, str]]
    outputs: dict[str, dict[int, str]]
    make_samples: Callable[[], Sequence[Arrays]]
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def axes(self) -> dict[str, dict[int, str]]:
        return self.inputs | self.outputs

    def module(self, seeded: bool) -> torch.nn.Module:
        def call(network: torch.nn.Module, *inputs: Any) -> Any:
            result = network(**dict(zip(self.inputs, inputs, strict=True)), **self.options)
            return tuple(result[name] for name in self.outputs)

        return Positional(self.checkpoint.load(seeded), call).eval()

    def samples(self, seeded: bool) -> list[Arrays]:
        return list(self.make_samples())
