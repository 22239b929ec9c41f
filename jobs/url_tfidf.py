"""`microtopics stage url-tfidf`, for spark-submit."""

import sys

from microtopics.cli import main

main(["stage", "url-tfidf", *sys.argv[1:]])
