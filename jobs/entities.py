"""`microtopics stage entities`, for spark-submit."""

import sys

from microtopics.cli import main

main(["stage", "entities", *sys.argv[1:]])
