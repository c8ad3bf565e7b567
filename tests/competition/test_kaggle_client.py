import json
import os
import re
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import SAMPLE, read_rows, run_command

from rukopys.competition.publication import ARCHIVE_NAME

# Each reply is [what it prints, its exit code], in the order of the calls.
FAKE_CLIENT_SOURCE = """#!{python}
import json, os, pathlib, shutil, sys
directory = pathlib.Path(__file__).parent
calls = directory / "calls.jsonl"
with calls.open("a") as log:
    print(json.dumps(sys.argv[1:] + ["VERBOSE"] * ("VERBOSE" in os.environ)), file=log)
if "-p" in sys.argv:
    shutil.copytree(sys.argv[sys.argv.index("-p") + 1], directory / "received" / sys.argv[1],
                    dirs_exist_ok=True)
output, code = {replies!r}[len(calls.read_text().splitlines()) - 1]
print(output)
sys.exit(code)
"""
ABSENT, PUSHED = ("403 Client Error: Forbidden", 1), ("Kernel version 1 successfully pushed.", 0)
CREATED, VERSIONED = (
    ("Your private Dataset is being created.", 0),
    ("Dataset version is being created.", 0),
)


def create_status_reply(state, version):
    return json.dumps({"status": state, "current_version_number": version}), 0


def create_fake_client(directory, *replies):
    (path := directory / "kaggle").write_text(
        FAKE_CLIENT_SOURCE.format(python=sys.executable, replies=replies)
    )
    path.chmod(0o755)
    return path


def assert_real_client_declares_flags(calls):
    source = (Path(find_spec("kaggle").origin).parent / "cli.py").read_text(encoding="utf-8")
    for group, command, *arguments in calls:
        declared = " ".join(
            re.findall(rf"parser_{group}_{command}\w*\.add_argument\(([^)]*)", source)
        )
        flags = [argument.split("=")[0] for argument in arguments if argument.startswith("-")]
        assert flags and all(f'"{flag}"' in declared for flag in flags)


@pytest.fixture(scope="module")
def submission_path(tmp_path_factory):
    run_command(
        "04_infer.py",
        "--input",
        SAMPLE,
        "--output",
        path := tmp_path_factory.mktemp("submission") / "a.csv",
    )
    return path


def run_submit(csv, client, exit_code=0, sample=None):
    secrets = os.environ | {"VERBOSE": "1", "KAGGLE_KEY": "s3cret"}
    arguments = csv, "--sample", sample or csv, "--message=-$(first) try", "--kaggle", client
    return run_command("06_submit.py", *arguments, exit_code=exit_code, env=secrets)


def test_confirmed_submission_is_logged_with_its_origin(submission_path, tmp_path):
    assert (
        "0.81"
        in run_submit(
            submission_path, create_fake_client(tmp_path, ("Submission ref: 7\nScore: 0.81", 0))
        ).stdout
    )
    [call] = calls = read_rows(tmp_path / "calls.jsonl")
    assert "--message=-$(first) try" in call and "VERBOSE" not in call
    assert_real_client_declares_flags(calls)
    logged = read_rows(submission_path.parent / "submissions.log.jsonl")[-1]
    assert logged["confirmed"] and logged["origin"]["quality"] == "balanced"


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (("", 0), "printed nothing"),
        (("Submission ref: 7\nUser cancelled operation", 0), "cancelled"),
        (("Submission ref: 7\nScoring failed with key s3cret", 1), "Scoring failed"),
        (("Authentication required to call the Kaggle API.\nMany\nlines", 1), "kaggle auth login"),
    ],
)
def test_unconfirmed_submission_fails(submission_path, tmp_path, reply, message):
    [line] = run_submit(
        submission_path, create_fake_client(tmp_path, reply), exit_code=1
    ).stderr.splitlines()
    assert (
        message in line
        and "s3cret" not in line + (submission_path.parent / "submissions.log.jsonl").read_text()
    )


def test_incomplete_submission_is_not_sent(submission_path, tmp_path):
    (sample := tmp_path / "sample.csv").write_text("image,regions\nother.jpg,[]\n")
    assert (
        "no row for other.jpg"
        in run_submit(submission_path, create_fake_client(tmp_path), 1, sample).stderr
    )
    assert not (tmp_path / "calls.jsonl").exists()


@pytest.mark.parametrize(
    "replies",
    [
        (ABSENT, CREATED, create_status_reply("ready", 1), PUSHED),
        (
            create_status_reply("ready", 1),
            VERSIONED,
            create_status_reply("ready", 1),
            create_status_reply("ready", 2),
            PUSHED,
        ),
    ],
)
def test_publishing_sends_what_the_dry_run_shows(tmp_path, replies):
    command = (
        "07_publish.py",
        "--owner",
        "olena",
        "--attach=olena/my-pages",
        "--kaggle",
        create_fake_client(tmp_path, *replies),
    )
    listed = run_command(*command, "--dry-run").stdout.splitlines()[1:-1]
    assert not (tmp_path / "calls.jsonl").exists()
    run_command(*command)
    calls = read_rows(tmp_path / "calls.jsonl")
    assert len(calls) == len(replies)
    assert_real_client_declares_flags(calls)
    received = tmp_path / "received"
    assert {path.name for path in (received / "datasets").iterdir()} == {
        ARCHIVE_NAME,
        "dataset-metadata.json",
    }
    assert zipfile.ZipFile(received / "datasets" / ARCHIVE_NAME).namelist() == listed
    kernel = json.loads((received / "kernels" / "kernel-metadata.json").read_text())
    assert kernel["is_private"] and kernel["enable_internet"] is False
    api = (Path(find_spec("kaggle").origin).parent / "api" / "kaggle_api_extended.py").read_text(
        "utf-8"
    )
    assert all(re.search(rf'meta_data(, |\.get\()"{key}"', api) for key in kernel)


@pytest.mark.parametrize(
    "replies",
    [
        (ABSENT, ("Dataset creation error: no", 0)),
        (create_status_reply("ready", 1), ("Dataset version creation error: no", 0)),
        (ABSENT, CREATED, create_status_reply("failed", 1)),
        (ABSENT, CREATED, create_status_reply("ready", 1), ("Kernel push error: no", 0)),
        (
            ABSENT,
            CREATED,
            create_status_reply("ready", 1),
            (f"The following are not valid dataset sources\n{PUSHED[0]}", 0),
        ),
    ],
)
def test_publishing_fails_on_an_error_with_exit_code_zero(tmp_path, replies):
    run_command(
        "07_publish.py",
        "--owner",
        "olena",
        "--attach=olena/my-pages",
        "--kaggle",
        create_fake_client(tmp_path, *replies),
        exit_code=1,
    )
    assert len(read_rows(tmp_path / "calls.jsonl")) == len(replies)


@pytest.mark.parametrize("is_uploaded", [False, True])
def test_test_pages_are_uploaded_once(tmp_path, is_uploaded):
    ready = create_status_reply("ready", 1)
    pages_replies = [ready] if is_uploaded else [ABSENT, CREATED, ready]
    client = create_fake_client(tmp_path, ABSENT, CREATED, ready, *pages_replies, PUSHED)
    command = "07_publish.py", "--owner=olena", "--kaggle", client
    assert "--pages" in run_command(*command, exit_code=1, cwd=tmp_path).stderr
    run_command(*command, "--pages", SAMPLE)
    received = tmp_path / "received"
    kernel = json.loads((received / "kernels" / "kernel-metadata.json").read_text())
    assert kernel["dataset_sources"][1].startswith("olena/rukopys-pages-")
    assert (received / "datasets" / "rukopys-pages.bin").exists() != is_uploaded


def test_submission_that_is_still_being_scored_is_confirmed(submission_path, tmp_path):
    reply = "Timed out after 900s waiting for submission 7 to finish scoring.\nSubmission ref: 7", 1
    assert "accepted" in run_submit(submission_path, create_fake_client(tmp_path, reply)).stdout
    assert read_rows(submission_path.parent / "submissions.log.jsonl")[-1]["confirmed"]


def test_dry_run_needs_no_sample(submission_path, tmp_path):
    result = run_command("06_submit.py", submission_path, "--message=a", "--dry-run", cwd=tmp_path)
    assert "is valid: 3 images" in result.stdout
