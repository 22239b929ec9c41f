"""From what the user calls a model to something that Spark NLP can load. It starts no JVM."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from microtopics.errors import UserError

DEFAULT_MODEL = "dslim/bert-base-NER"
ANNOTATORS = {"bert": "BertForTokenClassification", "distilbert": "DistilBertForTokenClassification"}

_EXTRA = ("huggingface_hub", "onnx", "safetensors")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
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


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "microtopics"


def prepare_model(name: str) -> Model:
    """A Hugging Face model is downloaded and exported on its first use."""
    folder = Path(name).expanduser().absolute()
    if name == "default":
        return _classifier(DEFAULT_MODEL, None)
    if (folder / "stages").is_dir():
        return SavedPipeline(folder)
    if folder.is_dir():
        return _classifier(name, folder)
    if _HUB_NAME.fullmatch(name) and not folder.exists():
        return _classifier(name, None)
    if (pretrained := _PIPELINE_NAME.fullmatch(name)) and not folder.exists():
        return PretrainedPipeline(pretrained[1], pretrained[2] or "en")
    raise UserError(
        f"--ner {name} is not a model. Give a Hugging Face name such as {DEFAULT_MODEL}, the name of a "
        "Spark NLP pipeline, or a folder. For the default model, put --ner after the inputs."
    )


def _classifier(name: str, folder: Path | None) -> Classifier:
    version = sorted((str(file), file.stat().st_mtime_ns) for file in folder.iterdir()) if folder else name
    key = hashlib.sha256(repr((version, _EXPORT_VERSION)).encode()).hexdigest()[:16]
    target = cache_folder() / "models" / key
    if not target.exists():
        if missing := [module for module in _EXTRA if not find_spec(module)]:
            raise UserError(
                f"--ner needs {', '.join(missing)}. Install microtopics with its extra `ner`: "
                'pip install ".[ner]" in its folder.'
            )
        with _new_folder(target) as draft:
            _export(name, folder or _download(name), draft)
    return Classifier(target, **_json(target / "classifier.json"))


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download

    try:
        _config(name, Path(hf_hub_download(name, "config.json")).parent)
        present = list_repo_files(name)
        weights = [file for file in _WEIGHTS if file in present][:1]
        return Path(snapshot_download(name, allow_patterns=[*weights, "*.json", "vocab.txt"]))
    except UserError:
        raise
    except Exception as error:  # the hub's errors, and those of whichever HTTP library it uses
        raise UserError(
            f"--ner {name} is no folder, and Hugging Face does not give such a model "
            f"({type(error).__name__}). Check the name and the network."
        ) from None


def _export(name: str, source: Path, target: Path) -> None:
    from safetensors import SafetensorError

    from microtopics.enrichment.entities.export import write_onnx

    config = _config(name, source)
    weights = next((source / file for file in _WEIGHTS if (source / file).is_file()), None)
    if not weights or not (source / "vocab.txt").is_file():
        raise UserError(f"--ner {name} needs vocab.txt, and {_SAFETENSORS} or {_ONNX}. {_OTHER_MODELS}")
    try:
        if weights.name == _ONNX:
            shutil.copyfile(weights, target / _ONNX)
        else:
            write_onnx(weights, config, target / _ONNX)
    except (KeyError, TypeError, SafetensorError) as error:
        raise UserError(f"--ner {name}: its weights cannot be read ({error}). {_OTHER_MODELS}") from None
    (target / "assets").mkdir()
    shutil.copyfile(source / "vocab.txt", target / "assets" / "vocab.txt")
    labels = sorted(config["id2label"].items(), key=lambda label: int(label[0]))
    (target / "assets" / "labels.txt").write_text("\n".join(label for _, label in labels), "utf-8")
    is_cased = not _json(source / "tokenizer_config.json").get("do_lower_case", True)
    described = {"annotator": ANNOTATORS[config["model_type"]], "is_cased": is_cased}
    (target / "classifier.json").write_text(json.dumps(described))


def _config(name: str, folder: Path) -> dict[str, Any]:
    config = _json(folder / "config.json")
    annotator = ANNOTATORS.get(config.get("model_type", ""))
    activation = config.get("hidden_act") or config.get("activation") or ""
    if annotator not in config.get("architectures", ()) or "id2label" not in config or "gelu" not in activation:
        raise UserError(f"--ner {name} has no config.json of a BERT or DistilBERT token classifier. {_OTHER_MODELS}")
    return config


def _json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError):
        return {}


@contextmanager
def _new_folder(target: Path) -> Iterator[Path]:
    """Filled beside the target and renamed, so that an interrupted export is never used."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as beside:
        draft = Path(beside, "draft")
        draft.mkdir()
        yield draft
        with suppress(OSError):  # another run was first
            draft.rename(target)
