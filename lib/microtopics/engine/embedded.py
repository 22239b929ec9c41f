"""The embedded engine: Sail, a Spark Connect server that runs in this process and needs no Java."""

import atexit
import json
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import cast

import psutil
import pyspark.sql.utils
from pysail.spark import SparkConnectServer
from pyspark import SparkContext
from pyspark.sql import SparkSession
from pyspark.sql.connect.client import DefaultChannelBuilder
from pyspark.sql.connect.session import SparkSession as ConnectSession

from microtopics.engine.machine import cores
from microtopics.engine.paths import is_plain

_MEMORY_SHARE = 0.5  # for sorts and aggregates, which spill past it. Python functions and the model need the rest.
_NEVER = 2**31 - 1  # as a timeout. gRPC takes this number of milliseconds to mean none.
_starting = threading.Lock()


class EmbeddedSession(ConnectSession):
    """It is never PySpark's active session, so code that asks for Spark gets Apache Spark."""

    embedded_folder: str
    """For temporary files. It is removed when the process ends."""


def embedded_session() -> SparkSession:
    """The one embedded session of this process."""
    with _starting:
        session = _started()
        if session.is_stopped:
            _started.cache_clear()
            session = _started()
        return cast(SparkSession, session)


@cache
def _started() -> EmbeddedSession:
    folder = tempfile.mkdtemp(prefix="microtopics-", dir=None if is_plain(tempfile.gettempdir()) else "/tmp")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with _environment(_server_settings(folder)):
        server = SparkConnectServer("127.0.0.1", 0)
        server.start()
    _, port = server.listening_address
    channel = DefaultChannelBuilder(f"sc://127.0.0.1:{port}")
    channel.setChannelOption("grpc.client_idle_timeout_ms", _NEVER)
    channel.setChannelOption("grpc.enable_http_proxy", 0)
    session = EmbeddedSession(channel)
    session.embedded_folder, session._server = folder, server
    # Retries suit a network. Here they would only turn an error into minutes of waiting.
    session.client.disable_reattachable_execute().set_retry_policies([])
    session.conf.set("spark.sql.session.timeZone", "UTC")
    session.conf.set("spark.sql.shuffle.partitions", str(cores()))
    _stop_listening(port)
    _route_functions()
    return session


def _server_settings(folder: str) -> dict[str, str]:
    return {
        "RUST_LOG": "off",
        "SAIL_MODE": "local",
        "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(_NEVER),
        "SAIL_EXECUTION__DEFAULT_PARALLELISM": str(cores()),
        "SAIL_RUNTIME__MEMORY_POOL__TYPE": "fair",
        "SAIL_RUNTIME__MEMORY_POOL__FAIR__MAX_SIZE": str(int(_MEMORY_SHARE * psutil.virtual_memory().total)),
        "SAIL_RUNTIME__TEMPORARY_FILES__PATHS": json.dumps([folder]),
    }


@contextmanager
def _environment(defaults: Mapping[str, str]) -> Iterator[None]:
    """Sail takes its settings only from the environment. The user's own win, and no child process inherits ours."""
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def _stop_listening(port: int) -> None:
    """Close the port behind our one connection.

    Sail has no token and no Unix socket, so any user of the machine who reached the port could run code as this one.
    """
    for found in psutil.Process().net_connections("tcp4"):
        if found.status == psutil.CONN_LISTEN and found.laddr.port == port:
            # Sail still owns the descriptor's number, so it is replaced and not closed.
            with open(os.devnull) as nothing:  # noqa: PTH123
                os.dup2(nothing.fileno(), found.fd, inheritable=False)


def _route_functions() -> None:
    """Have `pyspark.sql.functions` build columns for Spark Connect, unless a classic session is running.

    PySpark's own switch is an environment variable, which would forbid Apache Spark to this process and its children.
    """
    pyspark.sql.utils.is_remote_only = lambda: SparkContext._active_spark_context is None
