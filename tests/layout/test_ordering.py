import numpy as np
import pytest

from rukopys.detection.rules import Rules
from rukopys.geometry.text_line import TextLine
from rukopys.layout.order_features import OrderItem
from rukopys.layout.tables import arrange_cells


def create_line(left, right, y, slope=0.0):
    xs = np.linspace(left, right, 8)
    return TextLine(np.c_[xs, y + slope * xs], 10)


def create_pages(slope):
    """Return lists of (line, text) in reading order."""

    def create_item(left, right, y, text="words"):
        return create_line(left, right, y, slope), text

    columns = [create_item(x, x + 330, y) for x in (20, 400) for y in range(40, 400, 30)]
    answers = [
        create_item(20 + 150 * (i // 6), 90 + 150 * (i // 6), 35 * (i % 6), f"{i + 1}. Б")
        for i in range(18)
    ]
    register = [
        item
        for index, y in enumerate(range(0, 400, 80), start=17)
        for item in (
            create_item(20, 55, y + 8, f"{index}."),
            create_item(90, 480, y),
            create_item(90, 400, y + 30),
            create_item(510, 640, y + 30, "1921"),
        )
    ]
    return [[create_item(200, 560, 0), *columns], answers, register]


@pytest.mark.parametrize("is_right_to_left", [False, True])
@pytest.mark.parametrize("slope", [0, 0.1, -0.1])
def test_columns_answers_and_registers_are_ordered(reader, slope, is_right_to_left):
    for expected in create_pages(slope):
        permutation = np.random.default_rng(0).permutation(len(expected))
        items = [
            OrderItem(line.mirror() if is_right_to_left else line, text=text)
            for line, text in (expected[index] for index in permutation)
        ]
        order = reader.order_model.compute_order(items, is_right_to_left)
        assert permutation[order].tolist() == list(range(len(expected)))


def test_any_page_gives_a_permutation(reader):
    rng = np.random.default_rng(0)
    for count in (0, 1, 2, 7, 450):
        items = [
            OrderItem(create_line(x, x + width, y))
            for x, width, y in rng.uniform(1, 900, (count, 3))
        ]
        assert sorted(reader.order_model.compute_order(items)) == list(range(count))


def test_empty_cell_keeps_its_column():
    cells = [create_line(x, x + 50, y) for x, y in [(0, 0), (100, 0), (200, 0), (0, 30), (200, 30)]]
    texts = ["word"] * len(cells)
    assert arrange_cells(cells, texts, Rules()) == [[[0], [1], [2]], [[3], [], [4]]]
    assert arrange_cells(cells, texts, Rules(), is_right_to_left=True) == [
        [[2], [1], [0]],
        [[4], [], [3]],
    ]


def test_rules_join_the_lines_of_a_cell():
    positions = [(0, 0), (200, 0), (0, 40), (200, 40), (200, 70), (0, 110), (0, 140), (200, 110)]
    cells = [create_line(x, x + 150, y) for x, y in positions]
    horizontal = tuple(np.array([[-10.0, y], [360, y]]) for y in (20, 90))
    rules = Rules(horizontal, (np.array([[180.0, -20], [180, 160]]),))
    assert arrange_cells(cells, ["word"] * 8, rules) == [[[0], [1]], [[2], [3, 4]], [[5, 6], [7]]]
