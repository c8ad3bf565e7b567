import csv
import shutil

from support import SAMPLE, read_rows, run_command, write_rows

from rukopys.training.context import TrainingContext


def test_corrupted_labels_rank_first_and_decisions_reach_training(dataset, tmp_path, tab):
    shutil.copytree(SAMPLE, dataset / "val")
    rows = read_rows(metadata_path := dataset / "train" / "metadata.jsonl")
    first, second, third = (row["regions"] for row in rows)
    first[2]["text"] = "=<script>зовсім інші слова</script>"
    second[2]["type"] = "printed"
    third[2]["bbox"][3] = third[3]["bbox"][3]
    write_rows(metadata_path, rows)
    metadata, output = metadata_path.read_bytes(), tmp_path / "data" / "cleaning"
    run_command("01_clean_data.py", "--data", dataset, cwd=tmp_path)
    with (output / "ranked.csv").open(encoding="utf-8-sig") as file:
        top = {row["region"][:6]: row for row in list(csv.DictReader(file))[:3]}
    assert "high-cer" in top["page-1"]["reasons"] and top["page-1"]["label"].startswith("'=")
    assert "wrong-type" in top["page-2"]["reasons"] and "several-lines" in top["page-3"]["reasons"]

    tab.goto((output / "review.html").as_uri())
    for page, key in {"page-3": "d", "page-2": "k", "page-1": "e"}.items():
        tab.locator(f"article[data-key='{top[page]['region']}']").focus()
        tab.keyboard.press(key)
    tab.keyboard.press("ControlOrMeta+a")
    tab.keyboard.type("виправлено")
    tab.keyboard.press("Enter")
    tab.reload()
    with tab.expect_download() as download:
        tab.keyboard.press("s")
    run_command("01_clean_data.py", "--merge", download.value.path(), cwd=tmp_path)
    run_command("01_clean_data.py", "--data", dataset, cwd=tmp_path)
    tab.evaluate("localStorage.clear()")
    tab.reload()
    assert tab.locator("article[data-action]").count() == 3

    paths = {"decisions_path": output / "decisions.json", "cache_directory": tmp_path / "cache"}
    context = TrainingContext(dataset, tmp_path, **paths)
    texts = {row.text for row in context.load_line_cache(context.splits.gold, 40).list_rows()}
    assert {"виправлено", second[2]["text"]} <= texts and third[2]["text"] not in texts
    assert metadata_path.read_bytes() == metadata
