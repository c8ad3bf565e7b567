"""Argument parsing and console output, for the `rukopys` command and the scripts.

Commands import what they need when they run, so that each starts quickly.
"""
