"""`microtopics report`, for spark-submit."""

import sys

from microtopics.cli import main

main(["report", *sys.argv[1:]])
