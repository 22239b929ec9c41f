"""`microtopics stage hashtag-tts`, for spark-submit."""

import sys

from microtopics.cli import main

main(["stage", "hashtag-tts", *sys.argv[1:]])
