"""`Reader`, which composes detection, line cropping, recognition, decoding and layout."""
