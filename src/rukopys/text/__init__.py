"""Alphabets, normalization, scripts and escaping."""
