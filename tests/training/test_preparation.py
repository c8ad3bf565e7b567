import pytest
from support import LETTER, read_directory

from rukopys.batch import processes
from rukopys.errors import InputError
from rukopys.training.context import TrainingContext


def build_caches(dataset, cache_directory):
    context = TrainingContext(dataset, cache_directory, cache_directory=cache_directory)
    pages = context.splits.gold + context.splits.validation
    context.load_page_cache(pages, 400)
    context.load_line_cache(pages, 40, is_detected=True)
    return read_directory(cache_directory)


def use_two_processes(monkeypatch):
    monkeypatch.setattr(processes, "count_usable_cores", lambda: 2)
    monkeypatch.setattr(processes, "_MIN_PAGES_PER_PROCESS", 1)


def test_processes_build_the_caches_that_one_does(dataset, tmp_path, monkeypatch):
    expected = build_caches(dataset, tmp_path / "serial")
    use_two_processes(monkeypatch)
    assert len(expected) == 9 and build_caches(dataset, tmp_path / "parallel") == expected


def test_page_that_fails_in_a_process_is_named(dataset, tmp_path, monkeypatch):
    (dataset / "train" / "images" / LETTER.name).write_bytes(LETTER.read_bytes()[:20_000])
    use_two_processes(monkeypatch)
    with pytest.raises(InputError, match=LETTER.name):
        build_caches(dataset, tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())
