"""Downloading the dataset, and free fonts and text for synthesis."""

import io
import json
import lzma
import tarfile
import zipfile
from pathlib import Path
from urllib.request import urlopen

from rukopys.datasets.jsonl import METADATA_NAME, read_dataset
from rukopys.errors import DownloadError
from rukopys.files import write_file

REPOSITORY = "UkrainianCatholicUniversity/rukopys"
DEFAULT_REVISION = "78697007cfa5f77aae5d3b9fcedfac3169f84fb6"  # version 2.2

# Google Fonts families by style, all under the Open Font License, as (package, version, family).
_FONTS = {
    "joined cursive": [
        ("marck-script", "0.4.1", "MarckScript"),
        ("great-vibes", "0.4.1", "GreatVibes"),
    ],
    "unjoined hand": [
        ("caveat", "0.4.2", "Caveat"),
        ("shantell-sans", "0.4.1", "ShantellSans"),
        ("playpen-sans", "0.4.1", "PlaypenSans"),
        ("playpen-sans-hebrew", "0.4.1", "PlaypenSansHebrew"),
        ("gveret-levin", "0.4.0", "GveretLevin"),
    ],
    "printed": [
        ("pt-serif", "0.4.1", "PTSerif"),
        ("alef", "0.4.1", "Alef"),
        ("arimo", "0.4.3", "Arimo"),
        ("assistant", "0.4.1", "Assistant"),
        ("bellefair", "0.4.1", "Bellefair"),
        ("david-libre", "0.4.1", "DavidLibre"),
        ("frank-ruhl-libre", "0.4.1", "FrankRuhlLibre"),
        ("fredoka", "0.4.1", "Fredoka"),
        ("heebo", "0.4.2", "Heebo"),
        ("ibm-plex-sans-hebrew", "0.4.1", "IBMPlexSansHebrew"),
        ("karantina", "0.4.1", "Karantina"),
        ("miriam-libre", "0.4.1", "MiriamLibre"),
        ("noto-serif-hebrew", "0.4.2", "NotoSerifHebrew"),
        ("rubik", "0.4.2", "Rubik"),
        ("secular-one", "0.4.1", "SecularOne"),
        ("suez-one", "0.4.1", "SuezOne"),
        ("tinos", "0.4.2", "Tinos"),
        ("varela-round", "0.4.1", "VarelaRound"),
    ],
    "typewriter": [("pt-mono", "0.4.1", "PTMono"), ("cousine", "0.4.3", "Cousine")],
}
_FONT_PACKAGE_URL = "https://registry.npmjs.org/@expo-google-fonts/{0}/-/{0}-{1}.tgz"


def download_dataset(
    directory: Path, revision: str, includes_silver: bool, includes_test: bool = True
) -> None:
    """The test labels, which some revisions publish, are never downloaded."""
    from huggingface_hub import snapshot_download

    splits = ["train", "silver"] if includes_silver else ["train"]
    patterns = [f"{name}/*" for name in (*splits, "val")] + ["test/images/*"] * includes_test
    try:
        snapshot_download(
            REPOSITORY,
            repo_type="dataset",
            revision=revision,
            local_dir=directory,
            allow_patterns=[*patterns, "sample_submission.csv"],
        )
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        cause = str(error).strip().splitlines()[0]
        message = f"{REPOSITORY} at {revision} could not be downloaded: {cause}"
        raise DownloadError(message) from error
    # The client can return a partial directory with only a warning.
    for split in splits:
        pages = read_dataset(directory / split / METADATA_NAME)
        if missing := [page.path for page in pages if not page.path.is_file()]:
            message = f"one of {len(missing)} images not downloaded; run the command again"
            raise DownloadError(f"{missing[0]}: {message}")


def download_synthesis_assets(directory: Path) -> None:
    """Fonts from Google Fonts' packages, and the UA-GEC corpus from its authors' package."""
    for style, fonts in _FONTS.items():
        for package, version, family in fonts:
            files = _extract_archive(_fetch_url(_FONT_PACKAGE_URL.format(package, version)))
            for name, content in files.items():
                if name.endswith((f"{family}_400Regular.ttf", "LICENSE_FONT")):
                    write_file(directory / "fonts" / style / package / Path(name).name, content)
    release = json.loads(_fetch_url("https://pypi.org/pypi/ua-gec/json"))["urls"][0]
    essays = [
        content
        for name, content in sorted(_extract_archive(_fetch_url(release["url"])).items())
        if "gec-fluency" in name and "/target/" in name and name.endswith(".a1.txt")
    ]
    write_file(directory / "text" / "ua-gec.txt.xz", lzma.compress(b"\n".join(essays), preset=1))


def _fetch_url(url: str) -> bytes:
    try:
        with urlopen(url, timeout=60) as response:
            return bytes(response.read())
    except OSError as error:
        raise DownloadError(f"{url}: {error}") from error


def _extract_archive(archive: bytes) -> dict[str, bytes]:
    """Return the files of a zip or tar archive by name."""
    if zipfile.is_zipfile(io.BytesIO(archive)):
        with zipfile.ZipFile(io.BytesIO(archive)) as zip_file:
            return {name: zip_file.read(name) for name in zip_file.namelist()}
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {member.name: file.read() for member in tar if (file := tar.extractfile(member))}
