"""The stages, wired into runs."""
