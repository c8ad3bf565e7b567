"""Boxes and text lines, in pixels with the y axis pointing down."""
