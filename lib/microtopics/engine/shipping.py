"""Getting a large matrix or a file from the driver to the tasks."""

import io
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pyspark import SparkFiles
from pyspark.sql import SparkSession

from microtopics import files
from microtopics.engine.choice import runs_on_this_machine

_LARGEST_IN_CLOSURE = 4_000_000


class Parcel(NamedTuple):
    """A matrix, either carried in the task's closure or left in a file that is written once."""

    content: np.ndarray | str

    def open(self) -> np.ndarray:
        if isinstance(self.content, str):
            return np.load(io.BytesIO(files.read_bytes(self.content)))
        return np.require(self.content, requirements=["C", "W"])

    def discard(self) -> None:
        if isinstance(self.content, str):
            files.remove(self.content)


def ship(matrix: np.ndarray, exchange: str | None) -> Parcel:
    if exchange is None or matrix.nbytes <= _LARGEST_IN_CLOSURE:
        return Parcel(matrix)
    content = io.BytesIO()
    np.save(content, matrix)
    location = f"{exchange.rstrip('/')}/{uuid.uuid4().hex}.npy"
    files.write_bytes(location, content.getvalue())
    return Parcel(location)


def ship_file(spark: SparkSession, file: Path) -> Callable[[], str]:
    """Gives a function by which a task finds the file. Its name must tell it from any other."""
    # In local mode the driver and running tasks would copy it to one place at once, and Spark then fails.
    if runs_on_this_machine(spark):
        return partial(str, file)
    spark.addArtifacts(str(file), file=True)
    return partial(SparkFiles.get, file.name)
