"""`microtopics evaluate`, for spark-submit."""

import sys

from microtopics.cli import main

main(["evaluate", *sys.argv[1:]])
