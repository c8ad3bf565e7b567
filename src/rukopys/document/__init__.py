"""The result of reading a page, and its serialization."""
