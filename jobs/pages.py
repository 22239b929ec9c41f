"""`microtopics stage pages`, for spark-submit."""

import sys

from microtopics.cli import main

main(["stage", "pages", *sys.argv[1:]])
