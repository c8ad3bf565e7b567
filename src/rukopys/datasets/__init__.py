"""Labeled data: reading, validating, splitting and downloading it."""
