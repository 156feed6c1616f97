"""Finding a publisher's file in the data folder, or downloading it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import datasets
import huggingface_hub.constants
import pooch
from requests import RequestException
from tqdm.auto import tqdm

from ..errors import CorpusUnavailableError

RETRIES = 2


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class File:
    """
    Attributes:
        name: The publisher's name for the file, which is also its name in the data folder.
        url: Where it downloads from. None if the user has to bring it.
        sha256: What `digest` gives for the publisher's file.
        starts_with: The first bytes, as the only check of a download whose checksum is unknown.
        optional: Whether the corpus loads without it, less that file's rows.
    """

    name: str
    url: str | None = None
    sha256: str | None = None
    starts_with: bytes = b""
    optional: bool = False
    digest: Callable[[Path], str] = sha256_of

    def is_genuine(self, path: Path) -> bool:
        with path.open("rb") as file:
            if file.read(len(self.starts_with)) != self.starts_with:
                return False
        return self.sha256 is None or self.digest(path) == self.sha256

    def cached_at(self, corpus: str) -> Path:
        return Path(datasets.config.HF_DATASETS_CACHE, "sclfish", "downloads", corpus, self.name)


def download(file: File, corpus: str) -> Path:
    """The file from the cache, fetched first if need be. Only a whole, verified file is moved into the cache."""
    path = file.cached_at(corpus)
    if path.exists() and file.is_genuine(path):
        return path
    fix = f"Or put {file.name} into the folder {corpus}/ of --data_dir (SCLFISH_DATA_DIR)."
    if huggingface_hub.constants.HF_HUB_OFFLINE:
        raise CorpusUnavailableError(f"{corpus} is not downloaded, and HF_HUB_OFFLINE is set. Unset it. {fix}")

    def fetch_and_verify(url: str, draft: str, _: object) -> None:
        with tqdm(desc=f"{corpus}/{file.name}", unit="B", unit_scale=True, leave=False, disable=None, total=1) as bar:
            pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=30)(url, draft, None)
        if not file.is_genuine(Path(draft)):
            raise ValueError("its checksum or header is not the publisher's")

    path.unlink(missing_ok=True)
    pooch.get_logger().setLevel("WARNING")
    fetcher = pooch.Pooch(path.parent, "", {file.name: None}, urls={file.name: file.url}, retry_if_failed=RETRIES)
    try:
        return Path(fetcher.fetch(file.name, downloader=fetch_and_verify))
    except (RequestException, ValueError) as error:
        raise CorpusUnavailableError(f"Could not download {file.url}: {error}. Try again later. {fix}") from error
