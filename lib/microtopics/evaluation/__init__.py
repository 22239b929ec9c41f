"""Comparisons of models, clusterers and facets on labelled posts."""
