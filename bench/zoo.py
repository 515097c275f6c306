"""The table of models: each is a network and a way to get its ONNX file."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import huggingface_hub
import torch

import quantize
import speech
import text
import vision
from decoder import Decoder
from hub import Checkpoint, Plain, Positional
from layout import Arrays
from tagger import Tagger
from text import Encoder
from vision import Classifier


class Network(Protocol):
    """An architecture with its weights and inputs. Seeded ones need no download."""

    @property
    def axes(self) -> dict[str, dict[int, str]]:
        """The dynamic axes of every input, then of every output."""

    def module(self, seeded: bool) -> torch.nn.Module: ...

    def samples(self, seeded: bool) -> list[Arrays]:
        """Inputs for each data set. The first is the one that is timed."""


@dataclass(frozen=True)
class Exported:
    """A file written by one of PyTorch's two exporters."""

    network: Network
    dynamo: bool = False

    def samples(self, seeded: bool) -> list[Arrays]:
        return self.network.samples(seeded)

    def write(self, path: Path, seeded: bool) -> None:
        # Tracing takes a dimension of one for a constant, so trace the largest batch.
        sample = max(self.network.samples(seeded), key=batch_size)
        axes = self.network.axes
        module = self.network.module(seeded)
        shapes = tuple(axes[name] for name in sample)
        torch.onnx.export(
            module,
            tuple(torch.from_numpy(array) for array in sample.values()),
            str(path),
            input_names=list(sample),
            output_names=[name for name in axes if name not in sample],
            dynamo=self.dynamo,
            dynamic_shapes=((shapes,) if isinstance(module, Positional) else shapes)
            if self.dynamo
            else None,
            dynamic_axes=None if self.dynamo else axes,
            verbose=False,
        )


@dataclass(frozen=True)
class Published:
    """A file from huggingface.co, unedited. It has no seeded form."""

    repository: str
    file: str
    samples: Callable[[bool], list[Arrays]]

    def write(self, path: Path, seeded: bool) -> None:
        shutil.copyfile(huggingface_hub.hf_hub_download(self.repository, self.file), path)


@dataclass(frozen=True)
class Quantized:
    """An export that one of ONNX Runtime's tools has then quantised."""

    source: Exported
    quantize: Callable[[Path, Path], None]

    def samples(self, seeded: bool) -> list[Arrays]:
        return self.source.samples(seeded)

    def write(self, path: Path, seeded: bool) -> None:
        original = path.with_name("float.onnx")
        self.source.write(original, seeded)
        self.quantize(original, path)
        original.unlink()


def batch_size(sample: Arrays) -> int:
    return len(next(iter(sample.values())))


BATCH = {0: "batch"}
TOKENS = {0: "batch", 1: "tokens"}

RESNET50 = Classifier("resnet50.a1_in1k")
MINILM = Encoder(
    Checkpoint(
        "BertModel",
        "sentence-transformers/all-MiniLM-L6-v2",
        {"num_hidden_layers": 6, "hidden_size": 384, "intermediate_size": 1536},
    )
)
BERT = Encoder(Checkpoint("BertModel", "google-bert/bert-base-uncased"))
GPT2 = Decoder(Checkpoint("GPT2LMHeadModel", "openai-community/gpt2"))
SMOLLM2 = Decoder(
    Checkpoint(
        "LlamaForCausalLM",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        {"num_hidden_layers": 30, "hidden_size": 576, "intermediate_size": 1536}
        | {"num_attention_heads": 9, "num_key_value_heads": 3},
    )
)
VIT = Plain(
    Checkpoint("ViTForImageClassification", "google/vit-base-patch16-224", {"num_labels": 1000}),
    {"pixel_values": BATCH},
    {"logits": BATCH},
    lambda: vision.pixel_values((224, 224)),
)
DINOV2 = Plain(
    Checkpoint(
        "Dinov2Model", "facebook/dinov2-small", {"hidden_size": 384, "num_attention_heads": 6}
    ),
    {"pixel_values": {0: "batch", 2: "height", 3: "width"}},
    {"last_hidden_state": TOKENS},
    lambda: vision.pixel_values((224, 224), (280, 168)),
)
DETR = Plain(
    Checkpoint("DetrForObjectDetection", "facebook/detr-resnet-50"),
    {"pixel_values": {0: "batch", 2: "height", 3: "width"}},
    {"logits": BATCH, "pred_boxes": BATCH},
    lambda: vision.pixel_values((451, 300), (256, 320)),
)
WHISPER_TINY = Checkpoint("WhisperForConditionalGeneration", "openai/whisper-tiny")
WHISPER = Plain(
    WHISPER_TINY,
    {"input_features": BATCH, "decoder_input_ids": TOKENS},
    {"logits": TOKENS},
    speech.transcriptions,
    {"use_cache": False},
)
WHISPER_ENCODER = Plain(
    replace(WHISPER_TINY, part="model.encoder"),
    {"input_features": BATCH},
    {"last_hidden_state": BATCH},
    speech.spectrograms,
)
WAV2VEC2 = Plain(
    Checkpoint("Wav2Vec2ForCTC", "facebook/wav2vec2-base-960h"),
    {"input_values": {0: "batch", 1: "samples"}},
    {"logits": TOKENS},
    speech.waveforms,
)
T5 = Plain(
    Checkpoint("T5ForConditionalGeneration", "google-t5/t5-small"),
    {"input_ids": {0: "batch", 1: "source"}, "decoder_input_ids": TOKENS},
    {"logits": TOKENS},
    text.translations,
    {"use_cache": False},
)

MODELS: dict[str, Exported | Published | Quantized] = {
    "resnet50": Exported(RESNET50),
    "mobilenetv2": Exported(Classifier("mobilenetv2_100")),
    "minilm-xenova": Published("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", MINILM.samples),
    "bert-base": Exported(BERT),
    "vit-b16": Exported(VIT),
    "gpt2": Exported(GPT2),
    "whisper-encoder": Exported(WHISPER_ENCODER),
    "bilstm": Exported(Tagger()),
    "resnet18": Exported(Classifier("resnet18.a1_in1k")),
    "minilm": Exported(MINILM),
    "resnet50-dynamo": Exported(RESNET50, dynamo=True),
    "minilm-dynamo": Exported(MINILM, dynamo=True),
    "whisper": Exported(WHISPER, dynamo=True),
    "detr": Exported(DETR),
    "piper": Published(
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        lambda _: speech.phonemes(),
    ),
    "smollm2": Exported(SMOLLM2),
    "t5-small": Exported(T5),
    "wav2vec2": Exported(WAV2VEC2),
    "dinov2": Exported(DINOV2),
    "efficientnet": Exported(Classifier("efficientnet_b0")),
    "convnext": Exported(Classifier("convnext_atto")),
    "resnet50-qdq": Quantized(Exported(RESNET50), quantize.qdq),
    "minilm-int8": Published(
        "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", MINILM.samples
    ),
    "gpt2-4bit": Quantized(Exported(GPT2), quantize.four_bits),
}

HEADLINE = list(MODELS)[:8]
"""The models whose speed is reported."""
