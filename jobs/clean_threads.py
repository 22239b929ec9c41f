"""`microtopics stage clean-threads`, for spark-submit."""

import sys

from microtopics.cli import main

main(["stage", "clean-threads", *sys.argv[1:]])
