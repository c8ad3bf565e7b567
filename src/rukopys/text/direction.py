"""Converting a right-to-left line between logical order and its order on the page."""


def reorder_right_to_left(text: str) -> tuple[str, list[int]]:
    """Return the reordered line, and for each of its characters the index in `text`.

    Brackets are mirrored, and digits and Latin words stay left to right. The conversion is its own
    inverse, except that a number next to a Latin word may end up on that word's other side.
    """
    # Imported here because Kaggle's image lacks it. `get_display` does not return the indices.
    from bidi import algorithm

    storage = algorithm.get_empty_storage() | {"base_level": 1, "base_dir": "R"}
    algorithm.get_embedding_levels(text, storage)
    for index, character in enumerate(storage["chars"]):
        character["index"] = index
    algorithm.explicit_embed_and_overrides(storage, False)
    algorithm.resolve_weak_types(storage, False)
    algorithm.resolve_neutral_types(storage, False)
    algorithm.resolve_implicit_levels(storage, False)
    algorithm.reorder_resolved_levels(storage, False)
    algorithm.apply_mirroring(storage, False)
    characters = storage["chars"]
    return "".join(each["ch"] for each in characters), [each["index"] for each in characters]
