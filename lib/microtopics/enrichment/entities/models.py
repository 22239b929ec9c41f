"""From what the user calls a model to something that Spark NLP can load. It starts no JVM."""

import json
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from microtopics.errors import UserError
from microtopics.pretrained import cache, hub

DEFAULT_MODEL = "dslim/bert-base-NER"
ANNOTATORS = {"bert": "BertForTokenClassification", "distilbert": "DistilBertForTokenClassification"}

_PIPELINE_NAME = re.compile(r"(\w+)(?::([a-z]{2,3}))?")
_SAFETENSORS, _ONNX = "model.safetensors", "model.onnx"
_WEIGHTS = (_SAFETENSORS, _ONNX, f"onnx/{_ONNX}")
_EXPORT_VERSION = 1
_OTHER_MODELS = "Save any other model as a Spark NLP pipeline, and give its folder."


class Classifier(NamedTuple):
    folder: Path
    annotator: str
    is_cased: bool


class SavedPipeline(NamedTuple):
    folder: Path


class PretrainedPipeline(NamedTuple):
    name: str
    language: str


Model = Classifier | SavedPipeline | PretrainedPipeline


def prepare_model(name: str) -> Model:
    """A Hugging Face model is downloaded and exported on its first use."""
    folder = Path(name).expanduser().absolute()
    if name == "default":
        return _classifier(DEFAULT_MODEL, None)
    if (folder / "stages").is_dir():
        return SavedPipeline(folder)
    if folder.is_dir():
        return _classifier(name, folder)
    if hub.NAME.fullmatch(name) and not folder.exists():
        return _classifier(name, None)
    if (pretrained := _PIPELINE_NAME.fullmatch(name)) and not folder.exists():
        return PretrainedPipeline(pretrained[1], pretrained[2] or "en")
    raise UserError(
        f"--ner {name} is not a model. Give a Hugging Face name such as {DEFAULT_MODEL}, the name of a "
        "Spark NLP pipeline, or a folder. For the default model, put --ner after the inputs."
    )


def _classifier(name: str, folder: Path | None) -> Classifier:
    target = cache.place("models", folder or name, _EXPORT_VERSION)
    if not target.exists():
        with cache.new_folder(target) as draft:
            _export(name, folder or _download(name), draft)
    return Classifier(target, **cache.read_json(target / "classifier.json"))


def _download(name: str) -> Path:
    try:
        _config(name, hub.download(name))  # before the weights, which are large
        return hub.download(name, _WEIGHTS)
    except hub.Unavailable as cause:
        raise UserError(
            f"--ner {name} is no folder, and Hugging Face does not give such a model ({cause}). "
            "Check the name and the network."
        ) from None


def _export(name: str, source: Path, target: Path) -> None:
    from safetensors import SafetensorError

    from microtopics.pretrained.export import classifier_onnx

    config = _config(name, source)
    weights = next((source / file for file in _WEIGHTS if (source / file).is_file()), None)
    if not weights or not (source / "vocab.txt").is_file():
        raise UserError(f"--ner {name} needs vocab.txt, and {_SAFETENSORS} or {_ONNX}. {_OTHER_MODELS}")
    try:
        if weights.name == _ONNX:
            shutil.copyfile(weights, target / _ONNX)
        else:
            (target / _ONNX).write_bytes(classifier_onnx(weights, config))
    except (KeyError, TypeError, SafetensorError) as error:
        raise UserError(f"--ner {name}: its weights cannot be read ({error}). {_OTHER_MODELS}") from None
    (target / "assets").mkdir()
    shutil.copyfile(source / "vocab.txt", target / "assets" / "vocab.txt")
    labels = sorted(config["id2label"].items(), key=lambda label: int(label[0]))
    (target / "assets" / "labels.txt").write_text("\n".join(label for _, label in labels), "utf-8")
    is_cased = not cache.read_json(source / "tokenizer_config.json").get("do_lower_case", True)
    described = {"annotator": ANNOTATORS[config["model_type"]], "is_cased": is_cased}
    (target / "classifier.json").write_text(json.dumps(described))


def _config(name: str, folder: Path) -> dict[str, Any]:
    from microtopics.pretrained.export import can_export

    config = cache.read_json(folder / "config.json")
    annotator = ANNOTATORS.get(config.get("model_type", ""))
    if annotator not in config.get("architectures", ()) or "id2label" not in config or not can_export(config):
        raise UserError(f"--ner {name} has no config.json of a BERT or DistilBERT token classifier. {_OTHER_MODELS}")
    return config
