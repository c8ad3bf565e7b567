"""Model directories, network architectures, and the backends that run them."""
