"""`microtopics threads`, for spark-submit."""

import sys

from microtopics.cli import main

main(["threads", *sys.argv[1:]])
