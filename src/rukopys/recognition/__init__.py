"""From line crops to class log-probabilities."""
