"""`microtopics run`, for spark-submit."""

import sys

from microtopics.cli import main

main(["run", *sys.argv[1:]])
