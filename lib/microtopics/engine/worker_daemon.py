"""The parent of a local session's Python workers: Spark's own, with less to do for each task.

Before every task a worker reads the index of each archive on its path again, which takes longer than a small
task. On one machine the archives are not needed, since pyspark is installed. Libraries that are loaded here,
before the workers fork, are loaded once.
"""

import gc
import sys
from importlib.machinery import PathFinder

if __name__ == "__main__":
    gc.disable()  # loading makes many objects and no garbage
    folders = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    if PathFinder.find_spec("pyspark", folders):
        sys.path[:] = folders
        sys.path_importer_cache.clear()

    import pandas  # noqa: F401
    from numba.core.registry import cpu_target
    from pyspark import daemon

    import microtopics.model.labels
    import microtopics.text.significance  # noqa: F401

    cpu_target.target_context.refresh()  # what Numba does before it loads its first kernel
    gc.freeze()
    gc.enable()
    daemon.manager()
