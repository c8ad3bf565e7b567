import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess

import psutil
import pypdf
import pytest
from PIL import Image
from support import (
    LESSON,
    LETTER,
    PROTOCOL,
    compute_cer,
    get_true_text,
    list_workers,
    read_directory,
    run_command,
    save_book,
    start_command,
    wait_until,
)


def test_mixed_directory_reports_each_bad_file(tmp_path):
    scans, output = tmp_path / "scans", tmp_path / "output"
    (scans / "Листи").mkdir(parents=True)
    shutil.copy(LETTER, scans / "Листи" / "без розширення")
    shutil.copy(LETTER, scans / "a.jpg")
    Image.open(LESSON).save(scans / "A.png")
    Image.new("L", (900, 1200), 255).save(scans / "blank.png")
    save_book(scans / "book.TIFF", [LESSON, PROTOCOL])
    locked = pypdf.PdfWriter(save_book(scans / "locked.pdf", [LETTER]))
    locked.encrypt("secret")
    locked.write(scans / "locked.pdf")
    for name, content in {"empty.jpg": b"", "words.png": b"hello", "notes.txt": b"hi"}.items():
        (scans / name).write_bytes(content)
    errors = run_command("read", scans, "--output", output, exit_code=1).stderr.splitlines()
    causes = [
        "empty.jpg: the file is empty",
        "locked.pdf: the PDF is encrypted",
        "words.png: not an",
    ]
    assert all(cause in error for cause, error in zip(causes, errors, strict=True))
    texts = {name: content.decode() for name, content in read_directory(output).items()}
    assert set(texts) == {"A.txt", "a.jpg.txt", "blank.txt", "book.txt", "Листи/без розширення.txt"}
    assert texts["blank.txt"] == "" and texts["A.txt"] != texts["a.jpg.txt"]
    assert compute_cer(get_true_text(PROTOCOL), texts["book.txt"].split("\f")[1]) < 0.1


def test_results_replace_nothing_but_themselves(tmp_path):
    save_book(tmp_path / "scan.pdf", [LETTER])
    (tmp_path / "scan.txt").write_text("typed over a week")
    before = read_directory(tmp_path)
    for _ in range(2):  # the second one must not take the first one's PDF for a scan
        run_command("read", tmp_path, "--output", tmp_path, "--format", "txt,pdf")
    after = read_directory(tmp_path)
    assert before.items() <= after.items()
    assert set(after) - set(before) == {"scan.pdf.txt", "scan.pdf.pdf"}


def test_inputs_with_one_stem_get_separate_results(tmp_path):
    for name, image in {"x": LETTER, "y": LESSON}.items():
        (tmp_path / name).mkdir()
        run_command(
            "read", shutil.copy(image, tmp_path / name / "1.jpg"), "--output", tmp_path / "output"
        )
    assert len(set(read_directory(tmp_path / "output").values())) == 2


def test_only_what_changed_is_read_again(tmp_path):
    pages = [shutil.copy(LETTER, tmp_path / name) for name in ("a.jpg", "b.jpg")]
    command = "read", *pages, "--output", (output := tmp_path / "output")
    run_command(*command)
    inode = (output / "a.txt").stat().st_ino
    shutil.copy(LESSON, pages[1])
    assert run_command(*command).stderr == ""
    assert (output / "a.txt").stat().st_ino == inode and set(read_directory(output)) == {
        "a.txt",
        "b.txt",
    }
    assert compute_cer(get_true_text(LESSON), (output / "b.txt").read_text(encoding="utf-8")) < 0.1


def test_edited_results_are_kept(tmp_path):
    image, output = shutil.copy(LETTER, tmp_path / "a.jpg"), tmp_path / "output"
    command = "read", image, "--output", output, "--format", "txt,json"
    run_command(*command)
    (output / "a.txt").write_text("edited")
    assert run_command(*command).stderr == "" and set(read_directory(output)) == {"a.txt", "a.json"}

    message = run_command(*command, "--quality", "fast").stderr
    assert (
        message == f"{output / 'a.txt'}: was edited, so it is kept; the new result is a.new.txt\n"
    )
    shutil.copy(LESSON, image)
    run_command(*command)
    assert set(read_directory(output)) == {"a.txt", "a.new.txt", "a.json"}
    assert (
        compute_cer(get_true_text(LESSON), (output / "a.new.txt").read_text(encoding="utf-8")) < 0.1
    )

    (output / "a.new.txt").write_text("edited too")
    os.utime(image)
    run_command(*command)
    files = read_directory(output)
    assert (files["a.txt"], files["a.new.txt"]) == (b"edited", b"edited too")
    assert compute_cer(get_true_text(LESSON), files["a.new-2.txt"].decode()) < 0.1


def test_pages_that_a_book_lost_are_removed_unless_edited(tmp_path):
    book, output = save_book(tmp_path / "book.pdf", [LESSON] * 3), tmp_path / "output"
    command = "read", book, "--output", output, "--format", "alto", "--quality", "fast"
    run_command(*command)
    (output / "book-0003.alto.xml").write_text("edited")
    save_book(book, [LESSON])
    assert "book-0003.alto.xml: was edited" in run_command(*command).stderr
    assert set(read_directory(output)) == {"book.jpg", "book.alto.xml", "book-0003.alto.xml"}


@pytest.mark.parametrize("change", ["deleted", "changed"])
def test_input_that_changes_during_a_job_costs_only_its_own_results(tmp_path, change):
    book, output = save_book(tmp_path / "book.pdf", [LESSON] * 12), tmp_path / "output"
    replacement = save_book(tmp_path / "replacement.pdf", [PROTOCOL] * 12)
    options = "--format", "json,html,alto", "--quality", "fast", "--workers", "1"
    process = start_command(
        "read", book, LETTER, "--output", output, *options, stderr=subprocess.PIPE, text=True
    )
    wait_until((output / "book-0001.alto.xml").exists)
    if change == "deleted":
        book.unlink()
    else:
        replacement.replace(book)
    [message] = process.communicate()[1].splitlines()
    assert process.returncode == 1 and "book.pdf" in message
    assert not (output / "book.json").exists() and (output / "page-1.html").exists()


def test_transkribus_export_pairs_each_image_with_its_xml(tmp_path):
    shutil.copy(LETTER, tmp_path / "scan1.JPEG")
    save_book(tmp_path / "scan10.pdf", [LESSON] * 2)
    run_command("read", tmp_path, "--output", tmp_path / "output", "--format", "transkribus")
    files = read_directory(tmp_path / "output" / "transkribus")
    stems = "scan1", "scan10-0001", "scan10-0002"
    assert len(files) == 6 and files["scan1.jpg"] == LETTER.read_bytes()
    for stem in stems:
        assert f"{stem}.jpg" in files
        assert f'imageFilename="{stem}.jpg"'.encode() in files[f"page/{stem}.xml"]


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGINT])
def test_stopped_job_resumes_inside_a_book(tmp_path, stop_signal):
    book, output = save_book(tmp_path / "book.pdf", [LESSON] * 20), tmp_path / "output"
    command = "read", book, "--output", output, "--format", "json,alto", "--workers", "2"
    process = start_command(*command)
    wait_until((output / "book-0002.alto.xml").exists)
    workers = psutil.Process(process.pid).children()
    process.send_signal(stop_signal)
    assert process.wait() and not (output / "book.json").exists()

    def has_exited(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_exited, workers)))
    with sqlite3.connect(output / ".rukopys.sqlite") as store:
        store.execute("UPDATE pages SET page = replace(page, 'handwritten', 'printed')")
    run_command(*command)
    pages = json.loads((output / "book.json").read_bytes())["pages"]
    types = [page["regions"][0]["type"] for page in pages]
    assert len(pages) == 20 and types[0] == "printed" and types[-1] == "handwritten"


def test_full_disk_leaves_no_partial_result(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    book, output = save_book(tmp_path / "book.pdf", [LETTER] * 4), tmp_path / "results"
    command = "read", book, "--output", output, "--format", "txt,html"
    errors = run_command(*command, exit_code=1, preexec_fn=limit_file_size).stderr
    assert "book.html: cannot be written" in errors
    assert {path.name for path in output.iterdir()} == {".rukopys.sqlite", "book.txt"}


def test_cluster_that_loses_a_worker_gives_the_local_results(tmp_path):
    scans = tmp_path / "scans"
    scans.mkdir()
    for index in range(12):
        shutil.copy([LETTER, LESSON, PROTOCOL][index % 3], scans / f"{index}.jpg")
    run_command("read", scans, "--output", tmp_path / "plain", "--format", "json")
    process = start_command(
        "read", scans, "--output", tmp_path / "ray", "--format", "json", "--ray", "local"
    )
    wait_until((tmp_path / "ray" / "0.json").exists)
    children = psutil.Process(process.pid).children(recursive=True)
    next(child for child in children if "ray::_execute" in " ".join(child.cmdline())).kill()
    assert process.wait() == 0 and read_directory(tmp_path / "ray") == read_directory(
        tmp_path / "plain"
    )


@pytest.mark.parametrize(("suffix", "child_count"), [(".jpg", 1), (".tif", 2)])
def test_large_job_that_loses_its_children_reads_every_page(tmp_path, suffix, child_count):
    """The main process is one of the workers, unless a decoder might crash it."""
    (scans := tmp_path / "scans").mkdir()
    for index in range(18):
        Image.open(LESSON).save(scans / f"{index}{suffix}")
    output = tmp_path / "output"
    process = start_command("read", scans, "--output", output, "--workers=2", "--quality=fast")
    wait_until((output / "3.txt").exists)
    workers = list_workers(process)
    for worker in workers:
        worker.kill()
    assert process.wait() == 0 and len(workers) == child_count
    texts = [path.read_text() for path in output.glob("*.txt")]
    assert len(texts) == 18 and len(set(texts)) == 1
    assert compute_cer(get_true_text(LESSON), texts[0]) < 0.2
