"""Public corpora, benchmarks and vectors, fetched once into the user's cache."""

import hashlib
import os
import shutil
import time
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from platformdirs import user_cache_path

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.atomic import replacing
from w2vcli.io.opening import Source
from w2vcli.report import note, progress
from w2vcli.settings import entry_point

MAX_BYTES = 1 << 30
TIMEOUT_SECONDS = 30
RETRY_SECONDS = (1, 4)  # the wait before each further attempt


@dataclass(frozen=True)
class Dataset:
    description: str
    credit: str
    licence: str
    url: str
    checksum: str
    members: tuple[str, ...] = ()  # the files to take from a zip archive


DATASETS = {
    "text8": Dataset(
        "corpus: 17M words of English Wikipedia (31 MB)",
        "Wikipedia's contributors; prepared by Matt Mahoney",
        "that of Wikipedia's text",
        "https://mattmahoney.net/dc/text8.zip",
        "sha256:a6640522afe85d1963ad56c05b0ede0a0c000dddc9671758a6cc09b7a38e5232",
        ("text8",),
    ),
    "analogies": Dataset(
        "for evaluate-analogy: Google's 19,544 questions",
        "Mikolov et al. 2013",
        "Apache-2.0",
        "https://raw.githubusercontent.com/tmikolov/word2vec/"
        "20c129af10659f7c50e86e3be406df663beff438/questions-words.txt",
        "sha256:8c29b3332afc46f3fb8be04cb5297bf96f39aa7131272dff57869b4485b22a36",
    ),
    "wordsim353": Dataset(
        "for evaluate-similarity: 353 rated pairs",
        "Finkelstein et al. 2002",
        "CC BY 4.0",
        "https://gabrilovich.com/resources/data/wordsim353/wordsim353.zip",
        "sha256:4f12a5fe9650184662306f8ae72c7e6bb44c2627e0275e9f9c6eb067e3441a22",
        ("combined.tab",),
    ),
    "sst": Dataset(
        "for sentiment: the Stanford Sentiment Treebank",
        "Socher et al. 2013",
        "none known; see nlp.stanford.edu/sentiment",
        "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip",
        "sha256:5c613a4f673fc74097d523a2c83f38e0cc462984d847b82c7aaf36b01cbbbfcc",
        ("trees/train.txt", "trees/dev.txt", "trees/test.txt"),
    ),
    "glove": Dataset(
        "vectors: 400,000 English words, 100 dimensions (134 MB)",
        "Pennington, Socher and Manning 2014; hosted by gensim-data",
        "PDDL 1.0",
        "https://github.com/RaRe-Technologies/gensim-data/releases/download/"
        "glove-wiki-gigaword-100/glove-wiki-gigaword-100.gz",
        "md5:40ec481866001177b8cd4cb0df92924f",  # the only kind that its host publishes
    ),
}


@dataclass(frozen=True)
class Download:
    """It serves as a path: of a file, or of the folder of a set with several."""

    name: str
    path: Path
    dataset: Dataset = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "path": str(self.path)} | vars(self.dataset)


@entry_point
def download(name: str, *, cache: Source | None = None, progress: bool = False) -> Download:
    """Fetch one of `DATASETS`, unless the cache folder holds it already."""
    if not (dataset := DATASETS.get(name.lower())):
        raise UsageError(f"There is no download {name!r}. Choose from {', '.join(DATASETS)}.")
    note(f"{name}, {dataset.description}. Credit: {dataset.credit}. Licence: {dataset.licence}.")
    cache = cache or os.environ.get("W2V_CACHE") or user_cache_path("w2v") / "data"
    folder = Path(cache).expanduser().resolve() / name.lower()
    fetched = _fetch(dataset, folder)
    if not dataset.members:
        return Download(name, fetched, dataset)
    with zipfile.ZipFile(fetched) as archive:
        files = [_unpack(archive, member, folder) for member in dataset.members]
    return Download(name, files[0] if len(files) == 1 else files[0].parent, dataset)


class _Failure(Exception):
    def __init__(self, message: str, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient  # another attempt may succeed


def _fetch(dataset: Dataset, folder: Path) -> Path:
    """A cached file is checked each time, and a new one is kept only if its checksum is right."""
    file = folder / PurePosixPath(dataset.url).name
    if file.is_file() and _is_intact(file, dataset):
        return file
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise W2vError(f"Cannot write in {folder}: {error.strerror}. Change `cache`.") from error
    waits = list(RETRY_SECONDS)
    while True:
        try:
            with replacing(file) as scratch:
                _transfer(dataset, scratch)
            return file
        except _Failure as failure:
            if not (failure.transient and waits):
                by_hand = f"Try again, or save {dataset.url} as {file} yourself."
                raise W2vError(f"{failure} {by_hand}") from failure
            note(f"{failure} Trying again in {waits[0]} s.")
            time.sleep(waits.pop(0))


def _transfer(dataset: Dataset, scratch: Path) -> None:
    import requests

    try:
        with requests.get(dataset.url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if (status := response.status_code) >= 400:
                message = f"The server refused: {status} {response.reason}."
                raise _Failure(message, transient=status >= 500 or status == 429)
            size = int(response.headers.get("Content-Length", 0)) or None
            with scratch.open("wb") as file, progress("Downloading", size, "bytes") as advance:
                for block in response.iter_content(1 << 16):
                    advance(file.write(block))
                    if file.tell() > MAX_BYTES:
                        raise _Failure("The server sends far more than the expected file.")
    except requests.exceptions.ChunkedEncodingError as error:
        raise _Failure("The transfer was cut short.", transient=True) from error
    except (requests.RequestException, ValueError) as error:  # ValueError: a malformed proxy name
        advice = "Check the network, and HTTPS_PROXY if you need one."
        message = f"No answer from the server ({type(error).__name__}). {advice}"
        raise _Failure(message, transient=True) from error
    if not _is_intact(scratch, dataset):
        raise _Failure(
            "The download has the wrong checksum and was discarded: it was damaged on the way, or "
            "has changed at its source."
        )


def _is_intact(path: Path, dataset: Dataset) -> bool:
    algorithm, digest = dataset.checksum.split(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == digest


def _unpack(archive: zipfile.ZipFile, member: str, folder: Path) -> Path:
    target = folder / member
    if not target.exists() or target.stat().st_size != archive.getinfo(member).file_size:
        target.parent.mkdir(exist_ok=True)
        with replacing(target) as scratch, archive.open(member) as source, scratch.open("wb") as to:
            shutil.copyfileobj(source, to)
    return target
