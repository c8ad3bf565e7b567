"""Caches, corpora and targets."""
