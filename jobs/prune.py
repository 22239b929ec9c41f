"""`microtopics prune`, for spark-submit."""

import sys

from microtopics.cli import main

main(["prune", *sys.argv[1:]])
