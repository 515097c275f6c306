"""Write the small files that the tests of the tools module read, with their expected results."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tokenizers
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

import layout
from hub import Positional
from text import INPUTS, hidden_state

TOOLS = Path(__file__).parent.parent / "tools"

LOOKUP = """
<ir_version: 8, opset_import: ["": 17]>
lookup (int64[batch, tokens] ids, float[2] shift) => (float[batch, tokens, 2] rows, int64[batch, tokens] next)
<float[3, 2] table = {1, 2, 30, 40, 500, 600}, int64 one = {1}>
{
    found = Gather(table, ids)
    rows = Add(found, shift)
    next = Add(ids, one)
}
"""  # noqa: E501

UNSUPPORTED = """
<ir_version: 8, opset_import: ["": 17, "com.example": 1]>
unsupported (float[2] x) => (float[2] z) {
    y = com.example.Fold(x)
    z = com.example.Spindle(y)
}
"""

APPEND = """
<ir_version: 8, opset_import: ["": 18]>
append (seq(float[length]) list, optional(float[2]) extra)
    => (seq(float[length]) longer, optional(float[2]) same) {
    given = OptionalHasElement(extra)
    longer = If(given) <
        then_branch = yes () => (seq(float[length]) a) {
            last = OptionalGetElement(extra)
            a = SequenceInsert(list, last)
        },
        else_branch = no () => (seq(float[length]) b) { b = Identity(list) }>
    same = Identity(extra)
}
"""

TEXTS = [
    "The cats sat, unbothered, on the mat.",
    "Crème BRÛLÉE at the cafe\u0301; İstanbul, ΟΔΟΣ, Straße",
    "東京tower と 한국어 がぎ",
    "don't-stop... $3.50+tax «quoted» ¿qué? a_b^c",
    "tab\there\u00a0no\u200bbreak\u00ad\x00\ufffd\x0b\x85end\u2028line",
    "cat☃ snow ☃",
    "a" * 100 + " " + "a" * 101,
    "the mat " * 300,
    "",
]
WORDS = ["the", "cat", "cats", "sat", "mat", "un", "##both", "##bother", "##ed", "cafe", "creme"]
QUERY = "the cat"


def command(folder: Path) -> None:
    lookup = folder / "lookup"
    lookup.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.parser.parse_model(LOOKUP), lookup / layout.MODEL)
    split = onnx.parser.parse_model(LOOKUP)
    for weight in split.graph.initializer:  # only raw data is moved out
        weight.CopyFrom(
            onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight), weight.name)
        )
    (folder / "split.data").unlink(missing_ok=True)
    onnx.save(
        split,
        folder / "split.onnx",
        save_as_external_data=True,
        location="split.data",
        size_threshold=0,
    )
    onnx.save(onnx.parser.parse_model(UNSUPPORTED), folder / "unsupported.onnx")
    session = onnxruntime.InferenceSession(lookup / layout.MODEL)
    shift = np.array([0.5, -0.5], dtype=np.float32)
    for index, ids in enumerate(([[2, 0]], [[0, 1, 2], [1, 1, 0]])):
        inputs: layout.Arrays = {"ids": np.array(ids), "shift": shift}
        outputs = dict(zip(("rows", "next"), session.run(None, inputs), strict=True))
        layout.write(layout.data_set(lookup, index), "input", inputs)
        layout.write(layout.data_set(lookup, index), "output", outputs)
    np.save(folder / "shift.npy", shift)
    other = np.array([0.51, -0.5], dtype=np.float32)
    onnx.save_tensor(onnx.numpy_helper.from_array(other), folder / "other-shift.pb")
    np.save(folder / "ids.npy", inputs["ids"])
    np.save(folder / "ids-fortran.npy", np.asfortranarray(inputs["ids"]).astype(">i8"))
    np.save(folder / "ids-int32.npy", inputs["ids"].astype(np.int32))
    np.save(folder / "shift-float64.npy", np.array([0.5, 0.1]))
    np.save(folder / "ids-too-large.npy", np.array([[0, 3]]))


def containers(folder: Path) -> None:
    """A model of a sequence and an optional, in files that ONNX's own helpers write."""
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.parser.parse_model(APPEND), folder / layout.MODEL)
    first, extra = np.array([1, 2, 3], dtype=np.float32), np.array([4, 5], dtype=np.float32)
    for index, (given, longer) in enumerate(((extra, [first, extra]), (None, [first]))):
        data_set = layout.data_set(folder, index)
        data_set.mkdir(exist_ok=True)
        optional = onnx.numpy_helper.from_optional(given, dtype=onnx.OptionalProto.TENSOR)
        for kind, tensors in (("input", [first]), ("output", longer)):
            sequence = onnx.numpy_helper.from_list(tensors)
            (data_set / f"{kind}_0.pb").write_bytes(sequence.SerializeToString())
            (data_set / f"{kind}_1.pb").write_bytes(optional.SerializeToString())


def vocabulary() -> dict[str, int]:
    """A few words, and every character of the texts but the snowman, which stays unknown."""
    normaliser = transformers.BertTokenizer().backend_tokenizer.normalizer
    letters = sorted(set(normaliser.normalize_str("".join(TEXTS))) - set(" ☃"))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *letters]
    return {piece: index for index, piece in enumerate(pieces + ["##" + c for c in letters])}


def search(folder: Path) -> None:
    """A tiny BERT, with Hugging Face's tokens and PyTorch's scores for each text."""
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    pieces = vocabulary()
    (folder / "vocab.txt").write_text("".join(f"{piece}\n" for piece in pieces), encoding="utf-8")
    tokenise = transformers.BertTokenizer(vocab=pieces)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=256,
        initializer_range=0.5,
    )
    encoder = Positional(transformers.BertModel(config), hidden_state).eval()
    padded = tokenise(TEXTS[:2], padding=True, return_tensors="pt")
    torch.onnx.export(
        encoder,
        tuple(padded[name] for name in INPUTS),
        str(folder / "onnx" / "model.onnx"),
        input_names=list(INPUTS),
        output_names=["last_hidden_state"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in INPUTS},
        dynamo=False,
    )

    def embed(text: str) -> NDArray[Any]:
        tokens = tokenise(text, truncation=True, max_length=256, return_tensors="pt")
        mean = encoder(*(tokens[name] for name in INPUTS))[0].mean(dim=0).detach()
        return np.asarray(mean / mean.norm())

    cases = [
        {
            "text": text,
            "ids": tokenise(text, add_special_tokens=False)["input_ids"],
            "score": round(float(embed(text) @ embed(QUERY)), 6),
        }
        for text in TEXTS
    ]
    (folder / "cases.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")


def save_weights(model: transformers.PreTrainedModel, folder: Path) -> None:
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink(missing_ok=True)


def generate(folder: Path) -> None:
    """A tiny GPT-2, with Hugging Face's tokens and its likeliest continuation of each text."""
    texts = [*TEXTS[:6], "we'll  see\n\n it's 2024  ", " a"]
    tokenise = tokenizers.ByteLevelBPETokenizer()
    tokenise.train_from_iterator(texts, vocab_size=350, min_frequency=1, special_tokens=["<end>"])
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=tokenise.get_vocab_size(),
        n_positions=96,
        n_embd=8,
        n_layer=2,
        n_head=2,
        initializer_range=0.5,
        bos_token_id=0,
        eos_token_id=0,
    )
    model = transformers.GPT2LMHeadModel(config).eval()
    save_weights(model, folder)
    tokenise.save_model(str(folder))
    cases = []
    for text in texts:
        ids = tokenise.encode(text).ids
        whole = model.generate(torch.tensor([ids]), max_new_tokens=8, do_sample=False)
        cases.append({"text": text, "ids": ids, "next": whole[0, len(ids) :].tolist()})
    (folder / "cases.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")


def classify(folder: Path) -> None:
    """A tiny ResNet, a picture, and PyTorch's probabilities for it."""
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=4,
        hidden_sizes=[8, 16],
        depths=[2, 1],
        id2label=dict(enumerate(("ant", "bee", "cat"))),
    )
    model = transformers.ResNetForImageClassification(config).eval()
    for name, values in model.state_dict().items():
        if "normalization" in name and values.dim() == 1:
            values.uniform_(0.5, 1.5)
    torch.nn.init.normal_(model.get_parameter("classifier.1.weight"))
    save_weights(model, folder)
    ramp = Image.linear_gradient("L").resize((224, 224))
    Image.merge("RGB", (ramp, ramp.rotate(90), ramp.point(lambda x: x // 4))).save(folder / "a.jpg")
    pixels = np.asarray(Image.open(folder / "a.jpg")) / 255
    normalised = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    logits = model(torch.tensor(normalised).float().permute(2, 0, 1)[None]).logits[0]
    shares = dict(zip(config.id2label.values(), (100 * logits.softmax(0)).tolist(), strict=True))
    (folder / "percent.json").write_text(json.dumps(shares) + "\n")


if __name__ == "__main__":
    command(TOOLS / "cmd" / "shale" / "testdata")
    containers(TOOLS / "cmd" / "shale" / "testdata" / "append")
    search(TOOLS / "examples" / "search" / "testdata")
    generate(TOOLS / "examples" / "generate" / "testdata")
    classify(TOOLS / "examples" / "classify" / "testdata")
