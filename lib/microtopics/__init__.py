"""Topic discovery for microblog posts on Apache Spark and Delta Lake."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from microtopics.errors import UserError

if TYPE_CHECKING:
    from microtopics.api.demo import demo_corpus
    from microtopics.api.estimator import MfTM, MfTMModel
    from microtopics.api.evaluation import evaluate
    from microtopics.api.posts import enrich, read_posts
    from microtopics.api.store import Store
    from microtopics.config import Config
    from microtopics.engine.spark import get_spark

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
    "MfTM": "api.estimator",
    "MfTMModel": "api.estimator",
    "Store": "api.store",
    "demo_corpus": "api.demo",
    "enrich": "api.posts",
    "evaluate": "api.evaluation",
    "get_spark": "engine.spark",
    "read_posts": "api.posts",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'microtopics' has no attribute {name!r}")
    return getattr(import_module(f"microtopics.{_HOMES[name]}"), name)
