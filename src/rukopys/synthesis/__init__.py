"""Generating handwriting and print with exact labels. Output depends only on the seed."""
