"""Topic discovery for microblog posts on Apache Spark and Delta Lake."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from microtopics.errors import UserError

if TYPE_CHECKING:
    from microtopics.config import Config
    from microtopics.pipeline.api import MfTM, MfTMModel, enrich, read_posts
    from microtopics.pipeline.demo import demo_corpus
    from microtopics.pipeline.evaluating import evaluate
    from microtopics.pipeline.store import Store
    from microtopics.session import get_spark

__all__ = [
    "Config",
    "MfTM",
    "MfTMModel",
    "Store",
    "UserError",
    "demo_corpus",
    "enrich",
    "evaluate",
    "get_spark",
    "read_posts",
]

# Loaded on use: Spark's workers import this package too, and `--help` should be quick.
_HOMES = {
    "Config": "config",
    "MfTM": "pipeline.api",
    "MfTMModel": "pipeline.api",
    "Store": "pipeline.store",
    "demo_corpus": "pipeline.demo",
    "enrich": "pipeline.api",
    "evaluate": "pipeline.evaluating",
    "get_spark": "session",
    "read_posts": "pipeline.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'microtopics' has no attribute {name!r}")
    return getattr(import_module(f"microtopics.{_HOMES[name]}"), name)
