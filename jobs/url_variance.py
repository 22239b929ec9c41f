"""`microtopics stage url-variance`, for spark-submit."""

import sys

from microtopics.cli import main

main(["stage", "url-variance", *sys.argv[1:]])
