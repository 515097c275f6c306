"""Train the demo's digit classifier, and write it with a few held-out digits as PNG files."""

import argparse
from pathlib import Path

import numpy as np
import onnxruntime
import sklearn.datasets
import torch
from PIL import Image
from torch import nn

HELD_OUT = 360
EPOCHS = 30
BATCH = 32


def block(inputs: int, outputs: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]


def train(images: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    torch.manual_seed(0)
    network = nn.Sequential(
        *block(1, 16),
        *block(16, 32),
        nn.MaxPool2d(2),
        *block(32, 48),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.3),
        nn.Linear(48 * 2 * 2, 10),
    )
    optimiser = torch.optim.AdamW(network.parameters(), lr=3e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
            optimiser.step()
        schedule.step()
    return nn.Sequential(network, nn.Softmax(dim=1)).eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write, usually tools/demo")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)

    # Training sees exactly what a PNG holds: ink from 0 to 16 as grey from 0 to 255.
    digits = sklearn.datasets.load_digits()
    grey = np.round(digits.images * 255 / 16).astype(np.uint8)
    images = torch.from_numpy(grey[:, None].astype(np.float32) / 255)
    network = train(images[:-HELD_OUT], torch.from_numpy(digits.target[:-HELD_OUT]))

    model = folder / "digits.onnx"
    torch.onnx.export(
        network,
        (images[:2],),
        str(model),
        input_names=["image"],
        output_names=["digit"],
        dynamic_axes={"image": {0: "batch"}, "digit": {0: "batch"}},
        dynamo=False,
        # Leave the batchnorms in the file, for shale to fold.
        do_constant_folding=False,
    )

    labels = digits.target[-HELD_OUT:]
    (scores,) = onnxruntime.InferenceSession(model).run(None, {"image": images[-HELD_OUT:].numpy()})
    print(f"{np.sum(scores.argmax(axis=1) == labels)} of {HELD_OUT} held-out digits are right")
    for digit in range(10):
        first = np.flatnonzero(labels == digit)[0]
        Image.fromarray(grey[-HELD_OUT:][first]).save(folder / f"{digit}.png")
        print(f"{digit}.png is read as {scores[first].argmax()} ({scores[first].max():.6f})")


if __name__ == "__main__":
    main()
