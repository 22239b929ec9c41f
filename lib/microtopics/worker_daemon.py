"""The parent of a local session's Python workers: Spark's own, with less to do for each task.

Before every task a worker reads the index of each archive on its path again, which takes longer than a small
task. On one machine the archives are not needed, since pyspark is installed. Libraries that are loaded here,
before the workers fork, are loaded once.
"""

import sys
from importlib.machinery import PathFinder

if __name__ == "__main__":
    folders = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    if PathFinder.find_spec("pyspark", folders):
        sys.path[:] = folders
        sys.path_importer_cache.clear()

    import numba  # noqa: F401
    import pandas  # noqa: F401
    import pyarrow.compute  # noqa: F401
    import scipy.sparse  # noqa: F401
    from pyspark import daemon

    daemon.manager()
