"""`microtopics demo`, for spark-submit."""

import sys

from microtopics.cli import main

main(["demo", *sys.argv[1:]])
