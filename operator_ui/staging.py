"""Uploaded files between their preview and their import. Each run has a process of its own."""

import multiprocessing
import os
import secrets
import shutil
import tempfile
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic

from werkzeug.datastructures import FileStorage
from werkzeug.utils import secure_filename

from idas.directory.imports import ImportOptions, import_files
from idas.directory.summary import Summary
from operator_ui.processes import end_with_parent

LARGEST_UPLOAD = 200 * 1024 * 1024  # Bytes.
MOST_UPLOADS = 8
_KEPT = 3600.0  # Seconds.


@dataclass
class Upload:
    path: Path
    options: ImportOptions
    job: "Future[Summary]" = field(default_factory=Future)
    received: float = field(default_factory=monotonic)

    @property
    def error(self) -> str:
        error = self.job.exception() if self.job.done() else None
        return str(error).replace(f"{self.path.parent}{os.sep}", "") if error else ""

    def tidy(self, *_: object) -> None:
        """The file may hold unlisted numbers."""
        shutil.rmtree(self.path.parent, ignore_errors=True)


class Staging:
    def __init__(self, database: str) -> None:
        self._database = database
        self.uploads: dict[str, Upload] = {}

    def run(self, upload: Upload, options: ImportOptions) -> None:
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), end_with_parent)
        upload.options = options
        upload.job = pool.submit(import_files, [upload.path], self._database, None, options)
        pool.shutdown(wait=False)

    def receive(self, file: FileStorage, options: ImportOptions) -> str:
        """Start its preview, and return its key."""
        name = Path(file.filename or "")
        safe = f"{secure_filename(name.stem)[-80:] or 'upload'}.{secure_filename(name.suffix)[:9]}"
        file.save(path := Path(tempfile.mkdtemp(prefix="idas-upload-")) / safe.rstrip("."))
        self.run(upload := Upload(path, options), replace(options, dry_run=True))
        self.uploads[key := secrets.token_urlsafe(12)] = upload
        return key

    def apply(self, upload: Upload, who: str) -> None:
        self.run(upload, replace(upload.options, dry_run=False, who=who))
        upload.job.add_done_callback(upload.tidy)

    @property
    def is_full(self) -> bool:
        return sum(upload.path.exists() for upload in list(self.uploads.values())) >= MOST_UPLOADS

    def discard(self, key: str) -> None:
        if upload := self.uploads.pop(key, None):
            upload.tidy()

    def expire(self) -> None:
        for key, upload in list(self.uploads.items()):
            if upload.job.done() and monotonic() - upload.received > _KEPT:
                self.discard(key)

    def close(self) -> None:
        for key in list(self.uploads):
            self.discard(key)
