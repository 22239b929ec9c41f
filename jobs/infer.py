"""`microtopics infer`, for spark-submit."""

import sys

from microtopics.cli import main

main(["infer", *sys.argv[1:]])
