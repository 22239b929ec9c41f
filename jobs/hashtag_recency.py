"""`microtopics stage hashtag-recency`, for spark-submit."""

import sys

from microtopics.cli import main

main(["stage", "hashtag-recency", *sys.argv[1:]])
