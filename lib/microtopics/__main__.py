"""`python -m microtopics`."""

from microtopics.cli import main

main()
