"""From class log-probabilities to text."""
