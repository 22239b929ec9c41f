"""The embedded engine: Sail, a Spark Connect server that runs in this process and needs no Java."""

import atexit
import ctypes
import json
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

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


class EmbeddedSession(ConnectSession):
    """It is never PySpark's active session, so code that asks for Spark gets Apache Spark."""

    embedded_folder: str
    """For temporary files. It is removed when the process ends."""


_session: EmbeddedSession | None = None
_starting = threading.Lock()


def embedded_session() -> SparkSession:
    """The one embedded session of this process."""
    global _session
    with _starting:
        if _session is None or _session.is_stopped:
            _session = _started()
        return cast(SparkSession, _session)


def abandon() -> None:
    """End the session, so that every thread's query fails at once.

    An interrupt alone would not do: Sail then reports a write as done.
    """
    if _session is not None and not _session.is_stopped:
        _session.interruptAll()
        _session.client.close()


def _started() -> EmbeddedSession:
    folder = tempfile.mkdtemp(prefix="microtopics-", dir=None if is_plain(tempfile.gettempdir()) else "/tmp")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(_end_python_functions)
    on_interrupt = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))(signal.SIGINT)
    with _environment(_server_settings(folder)), _without_exit_hook():
        server = SparkConnectServer("127.0.0.1", 0)
        server.start()
    # Never freed: Sail would wait for its running Python functions, and hold the lock that they need to finish.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(server))
    _, port = cast(tuple[str, int], server.listening_address)
    channel = DefaultChannelBuilder(f"sc://127.0.0.1:{port}")
    channel.setChannelOption("grpc.client_idle_timeout_ms", _NEVER)
    channel.setChannelOption("grpc.enable_http_proxy", 0)
    session = EmbeddedSession(channel)
    session.embedded_folder = folder
    # Retries suit a network. Here they would only turn an error into minutes of waiting.
    session.client.disable_reattachable_execute().set_retry_policies([])
    session.conf.set("spark.sql.session.timeZone", "UTC")
    session.conf.set("spark.sql.shuffle.partitions", str(cores()))
    # Sail has taken Ctrl-C, to shut down for good. Unlike `signal.signal`, this gives it back from any thread.
    ctypes.pythonapi.PyOS_setsig(signal.SIGINT, ctypes.c_void_p(on_interrupt))
    _stop_listening(port)
    _route_functions()
    return session


def _server_settings(folder: str) -> dict[str, str]:
    return {
        "RUST_LOG": "off",
        "SAIL_MODE": "local",
        "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(_NEVER),
        "SAIL_EXECUTION__DEFAULT_PARALLELISM": str(cores()),
        "SAIL_PARQUET__PUSHDOWN_FILTERS": "true",  # other columns are decoded only in the pages where a filter holds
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


@contextmanager
def _without_exit_hook() -> Iterator[None]:
    """Sail's hook flushes telemetry, which is off, and hangs for good if a failed query's function is still running."""
    register = atexit.register

    def register_others(hook: Any, *arguments: Any, **keywords: Any) -> Any:
        is_sails = getattr(hook, "__name__", "") == "_shutdown_telemetry"
        return hook if is_sails else register(hook, *arguments, **keywords)

    atexit.register = cast(Any, register_others)
    try:
        yield
    finally:
        atexit.register = register


def _end_python_functions() -> None:
    """A failed query may leave some running in Sail's threads, and Python would abort if it ended under them."""
    for _ in range(500):  # five seconds; a function notices the exception when its present call returns
        running = [
            thread
            for thread, frame in sys._current_frames().items()
            if any(caller.f_globals.get("__name__") == "pyspark.worker" for caller, _ in traceback.walk_stack(frame))
        ]
        for thread in running:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(SystemExit))
        time.sleep(0.01)
        if not running:
            return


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
