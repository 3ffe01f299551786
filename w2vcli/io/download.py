"""Public corpora, benchmarks and vectors, fetched once into the user's cache."""

import os
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from platformdirs import user_cache_path

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.opening import Source
from w2vcli.report import note, progress
from w2vcli.settings import entry_point

MAX_BYTES = 1 << 30
TIMEOUT_SECONDS = 30
RETRIES = 2


@dataclass(frozen=True)
class PublicFile:
    description: str
    credit: str
    licence: str
    url: str
    checksum: str
    members: tuple[str, ...] = ()  # the files to take from a zip archive


DATASETS = {
    "text8": PublicFile(
        "corpus: 17M words of English Wikipedia (31 MB)",
        "Wikipedia's contributors; prepared by Matt Mahoney",
        "that of Wikipedia's text",
        "https://mattmahoney.net/dc/text8.zip",
        "sha256:a6640522afe85d1963ad56c05b0ede0a0c000dddc9671758a6cc09b7a38e5232",
        ("text8",),
    ),
    "analogies": PublicFile(
        "for evaluate-analogy: Google's 19,544 questions",
        "Mikolov et al. 2013",
        "Apache-2.0",
        "https://raw.githubusercontent.com/tmikolov/word2vec/"
        "20c129af10659f7c50e86e3be406df663beff438/questions-words.txt",
        "sha256:8c29b3332afc46f3fb8be04cb5297bf96f39aa7131272dff57869b4485b22a36",
    ),
    "wordsim353": PublicFile(
        "for evaluate-similarity: 353 rated pairs",
        "Finkelstein et al. 2002",
        "CC BY 4.0",
        "https://gabrilovich.com/resources/data/wordsim353/wordsim353.zip",
        "sha256:4f12a5fe9650184662306f8ae72c7e6bb44c2627e0275e9f9c6eb067e3441a22",
        ("combined.tab",),
    ),
    "sst": PublicFile(
        "for sentiment: the Stanford Sentiment Treebank",
        "Socher et al. 2013",
        "none known; see nlp.stanford.edu/sentiment",
        "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip",
        "sha256:5c613a4f673fc74097d523a2c83f38e0cc462984d847b82c7aaf36b01cbbbfcc",
        ("trees/train.txt", "trees/dev.txt", "trees/test.txt"),
    ),
    "glove": PublicFile(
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
    dataset: PublicFile = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "path": str(self.path)} | vars(self.dataset)


@entry_point
def download(name: str, *, cache: Source | None = None, progress: bool = False) -> Download:
    """Fetch one of `DATASETS`, unless the cache folder holds it already."""
    import pooch
    from requests import RequestException

    if not (dataset := DATASETS.get(name.lower())):
        raise UsageError(f"There is no download {name!r}. Choose from {', '.join(DATASETS)}.")
    note(f"{name}, {dataset.description}. Credit: {dataset.credit}. Licence: {dataset.licence}.")
    cache = cache or os.environ.get("W2V_CACHE") or user_cache_path("w2v") / "data"
    folder = Path(cache).expanduser().resolve() / name.lower()
    file = PurePosixPath(dataset.url).name
    # pooch checks a cached file each time, and keeps a new one only if its checksum is right.
    pooch.get_logger().setLevel("WARNING")
    store = pooch.Pooch(folder, "", {file: dataset.checksum}, {file: dataset.url}, RETRIES)
    by_hand = f"Try again, or save {dataset.url} as {folder / file} yourself."
    try:
        store.fetch(file, downloader=_transfer)
        for member in dataset.members:  # one that was cut short is unpacked again
            with zipfile.ZipFile(folder / file) as archive:
                size = archive.getinfo(member).file_size
                if not (folder / member).exists() or (folder / member).stat().st_size != size:
                    archive.extract(member, folder)
    except RequestException as error:
        advice = "Check the network, and HTTPS_PROXY if you need one."
        raise W2vError(f"The download failed ({error}). {advice} {by_hand}") from error
    except ValueError as error:  # a wrong checksum, or a malformed proxy
        raise W2vError(f"{str(error).rstrip('.')}. {by_hand}") from error
    except OSError as error:
        raise W2vError(f"Cannot write in {folder}: {error}. Change `cache`.") from error
    return Download(name, folder / os.path.commonpath(dataset.members or [file]), dataset)


def _transfer(url: str, scratch: Any, _: Any, check_only: bool = False) -> None:
    """In place of pooch's own, for our progress bar and a limit on the size."""
    import requests

    Path(scratch).unlink()  # only its owner could read it
    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0)) or None
        with Path(scratch).open("xb") as file, progress("Downloading", size, "bytes") as advance:
            for block in response.iter_content(1 << 16):
                advance(file.write(block))
                if file.tell() > MAX_BYTES:
                    raise W2vError(f"{url} sends far more than the expected file.")
