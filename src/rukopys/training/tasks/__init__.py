"""Each network's batches, loss and validation."""
