"""`microtopics stage label`, for spark-submit."""

import sys

from microtopics.cli import main

main(["stage", "label", *sys.argv[1:]])
