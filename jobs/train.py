"""`microtopics train`, for spark-submit."""

import sys

from microtopics.cli import main

main(["train", *sys.argv[1:]])
