"""Regenerate the sample pages. They use our own sentences, layouts and pen, and nothing else."""

from pathlib import Path

import _checkout
import numpy as np

from rukopys.datasets.labels import Label, LabeledPage
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.dataset_writer import write_split
from rukopys.synthesis.pages import PageGenerator

# The source, a seed that gives legible handwriting, and the lines. A leading `=` marks a formula.
PAGES = [
    (
        "dictation",
        14,
        """Дорога бабусю!
        Пишу тобі з нового міста. Тут усе
        інакше, ніж у нашому селі: вулиці
        широкі, а будинки високі. Щоранку
        я ходжу до школи через старий парк.
        Учора ми з мамою знайшли твої листи
        і читали їх до пізнього вечора.
        Ґанок уже пофарбували. Є надія, що
        влітку приїдемо до тебе на місяць.
        Твоя онука Олена""",
    ),
    (
        "school",
        11,
        """Дванадцяте березня
        Класна робота
        Поїзд проїхав 240 км за три години.
        Знайдіть його середню швидкість.
        =240 : 3 = 80
        =2x + 15 = 47
        =x = 16
        Відповідь: 80 км за годину.""",
    ),
    (
        "archive",
        14,
        """Протокол загальних зборів
        Слухали: про ремонт сільської
        бібліотеки та купівлю нових книжок.
        Ухвалили: зібрати кошти до осені,
        а роботу доручити голові громади.
        Присутніх було сорок дві особи.
        Збори закрито о восьмій годині.
        17 травня 1926 року""",
    ),
]


def build_layout(source: str, text: str) -> LabeledPage:
    labels = []
    for row, line in enumerate(map(str.strip, text.splitlines())):
        left, top = 80 + 220 * (row == 0), 70 + 62 * row
        box = left, top, min(930, left + 24 * len(line) + 30), top + 62
        labels.append(Label(box, "formula" if line[0] == "=" else "handwritten", line.lstrip("=")))
    return LabeledPage(Path(source), (1000, 150 + 62 * len(labels)), source, labels)


if __name__ == "__main__":
    generator = PageGenerator(SynthesisAssets(), is_verbatim=True)
    pages = (
        generator.generate_page(np.random.default_rng(seed), 1400, build_layout(source, text))
        for source, seed, text in PAGES
    )
    write_split(_checkout.ROOT / "data" / "sample", pages)
