"""Finding words in pages, although they were misread, inflected or split."""
