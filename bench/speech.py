"""Inputs for networks that hear or speak. No recording is at hand, so the sound is synthetic."""

import numpy as np
import transformers
from numpy.typing import NDArray

from layout import Arrays

RATE = 16000


def chirps(batch: int, seconds: float) -> NDArray[np.float32]:
    """Rising tones under a little noise."""
    time = np.arange(int(seconds * RATE)) / RATE
    tones = np.sin(2 * np.pi * time * (150 + 90 * np.outer(1 + np.arange(batch), time)))
    noise = np.random.default_rng(0).standard_normal(tones.shape)
    return np.asarray(0.3 * tones + 0.01 * noise, dtype=np.float32)


def waveforms() -> list[Arrays]:
    return [{"input_values": chirps(1, 3)}, {"input_values": chirps(2, 1.3)}]


def spectrograms() -> list[Arrays]:
    extract = transformers.WhisperFeatureExtractor()
    return [
        dict(extract(list(chirps(batch, 8)), sampling_rate=RATE, return_tensors="np"))
        for batch in (1, 2)
    ]


def transcriptions() -> list[Arrays]:
    """Spectrograms, each with the start of a transcript."""
    start = np.array([50258, 50259, 50359, 50363, 440, 3857, 3227])
    return [
        sample | {"decoder_input_ids": np.tile(start[:tokens], (len(sample["input_features"]), 1))}
        for sample, tokens in zip(spectrograms(), (7, 4), strict=True)
    ]


def phonemes() -> list[Arrays]:
    """Piper's inputs, with both of its noises at zero, so that its output repeats."""
    random = np.random.default_rng(0)
    return [
        {
            "input": random.integers(3, 120, (1, length)),
            "input_lengths": np.array([length]),
            "scales": np.array([0, 1, 0], dtype=np.float32),
        }
        for length in (41, 18)
    ]
