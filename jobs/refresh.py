"""`microtopics refresh`, for spark-submit."""

import sys

from microtopics.cli import main

main(["refresh", *sys.argv[1:]])
