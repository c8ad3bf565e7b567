"""Random variation of training images. Every function draws from the generator that it is given."""
