"""The Kaggle competition: making, checking and sending submissions, and the notebooks' code."""
