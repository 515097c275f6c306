"""timm's ImageNet classifiers, and photographs to show them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import skimage.data
import timm
import torch
from PIL import Image, ImageOps

from layout import Array, Arrays

SIZE = (224, 224)
MEAN = np.array([0.485, 0.456, 0.406], dtype=np.float32)
STD = np.array([0.229, 0.224, 0.225], dtype=np.float32)


def normalised(images: list[Array], size: tuple[int, int]) -> Arrays:
    """A batch of images, cropped and normalised as for ImageNet."""
    pixels = np.stack([np.asarray(ImageOps.fit(Image.fromarray(each), size)) for each in images])
    normal = (pixels.astype(np.float32) / 255 - MEAN) / STD
    return {"image": np.ascontiguousarray(normal.transpose(0, 3, 1, 2))}


def photographs(*names: str, size: tuple[int, int] = SIZE) -> Arrays:
    """A batch of scikit-image's photographs."""
    return normalised([getattr(skimage.data, name)() for name in names], size)


def crops(count: int, seed: int) -> list[Arrays]:
    """Single images, each a random square of at least half the height of a photograph."""
    random = np.random.default_rng(seed)
    images = [
        getattr(skimage.data, name)() for name in ("chelsea", "coffee", "astronaut", "rocket")
    ]
    images.append(skimage.data.stereo_motorcycle()[0])

    def crop(pixels: Array) -> Array:
        side = random.integers(len(pixels) // 2, len(pixels) + 1)
        top, left = (random.integers(0, length - side + 1) for length in pixels.shape[:2])
        return pixels[top : top + side, left : left + side]

    return [normalised([crop(images[index % len(images)])], SIZE) for index in range(count)]


def pixel_values(*sizes: tuple[int, int]) -> list[Arrays]:
    """One photograph at the first size, and two at the last, under transformers' name."""
    batches = photographs("chelsea", size=sizes[0]), photographs("coffee", "rocket", size=sizes[-1])
    return [{"pixel_values": batch["image"]} for batch in batches]


def calibrate(network: torch.nn.Module) -> None:
    """Give an untrained network's batchnorms real work to do.

    timm starts the last scale of each block at zero, which would hide any error in the block.
    Statistics measured on photographs then keep the activations in their usual range.
    """
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            last_in_block = not layer.weight.any()
            torch.nn.init.uniform_(layer.weight, *((0.1, 0.4) if last_in_block else (0.5, 1.5)))
            torch.nn.init.normal_(layer.bias, std=0.2)
            layer.momentum = 1.0
    batch = photographs("chelsea", "coffee", "astronaut", "rocket")
    with torch.no_grad():
        network.train()(torch.from_numpy(batch["image"]))


@dataclass(frozen=True)
class Classifier:
    """A network by its name in timm. A name with no tag for its weights is always seeded."""

    name: str

    axes: ClassVar = {"image": {0: "batch"}, "logits": {0: "batch"}}

    def module(self, seeded: bool) -> torch.nn.Module:
        torch.manual_seed(0)
        seeded = seeded or "." not in self.name
        network = timm.create_model(self.name, pretrained=not seeded)
        if seeded:
            calibrate(network)
        return network.eval()

    def samples(self, seeded: bool) -> list[Arrays]:
        return [photographs("chelsea"), photographs("coffee", "astronaut", "rocket")]
