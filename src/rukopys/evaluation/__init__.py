"""Scoring a model, analyzing its errors, auditing labels, and visualizing the stages."""
