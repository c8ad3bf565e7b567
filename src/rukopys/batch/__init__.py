"""Reading many files: input discovery, workers, the job store and the runner."""
