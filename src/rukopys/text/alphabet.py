"""The recognizer's character classes. Class 0 is the CTC blank."""

from collections.abc import Iterable
from itertools import pairwise


class Alphabet:
    def __init__(self, characters: str) -> None:
        self.characters = characters
        self.class_indices = {character: index for index, character in enumerate(characters, 1)}

    def __len__(self) -> int:
        """The class count, including the blank."""
        return len(self.characters) + 1

    def can_encode(self, text: str) -> bool:
        return all(character in self.class_indices for character in text)

    def encode(self, text: str) -> list[int]:
        return [self.class_indices[character] for character in text]

    def encode_line(self, text: str) -> list[int]:
        """Encode a CTC target, which starts and ends with a space."""
        return self.encode(f" {text} ")

    def decode(self, classes: Iterable[int]) -> str:
        return "".join(self.characters[index - 1] for index in classes)

    def extend(self, characters: Iterable[str]) -> "Alphabet":
        """Append new `characters`, so that a trained network's outputs keep their indices."""
        return Alphabet(self.characters + "".join(sorted(set(characters) - set(self.characters))))


def count_required_frames(text: str) -> int:
    """CTC needs a frame per character and end space, and a blank between repeated characters."""
    return len(text) + 2 + sum(first == second for first, second in pairwise(text))
