"""`idas doctor`: tries what `idas serve` would need, and says what to do about each fault."""

import shutil
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from idas.cli import serving
from idas.cli.common import Commands, Options, command, recognizer_for, show, show_json

if TYPE_CHECKING:
    from idas.directory.directory import Directory

_ENOUGH_SPACE = 500_000_000  # Bytes.


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    found: str
    advice: str = ""


def _tried(name: str, advice: str, attempt: Callable[[], str]) -> Check:
    try:
        return Check(name, True, attempt())
    except (ValueError, OSError) as error:
        return Check(name, False, getattr(error, "strerror", None) or str(error), advice)


def _port(host: str, port: int, kind: socket.SocketKind) -> str:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, kind) as probe:
        if (
            kind == socket.SOCK_STREAM
        ):  # As the server does, so that closed connections don't count.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((host, port))
    return f"free on {host}"


def _space(folder: Path) -> str:
    found = f"{(free := shutil.disk_usage(folder).free) / 1e9:.1f} GB free in {folder}"
    if free < _ENOUGH_SPACE:
        raise ValueError(f"only {found}")
    return found


class _Doctor:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        from idas.settings import Settings

        self._options, self._stack, self._settings = options, stack, Settings()
        self._directory: Directory | None = None

    def _read_settings(self) -> str:
        self._settings = serving.settings_for(self._options)
        return f"listening on {self._settings.network.listen}"

    def _open_database(self) -> str:
        from idas.directory.directory import Directory
        from idas.directory.listing import KINDS

        self._directory = directory = self._stack.enter_context(Directory(self._options.db))
        if not any(map(directory.size, KINDS)):
            raise ValueError("the directory has nobody who may be listed")
        return f"a directory in {directory.language.name}"

    def _hear(self) -> str:
        """The voice says a command, and the model must know it."""
        import numpy as np

        from acoustic.audio import RATE
        from idas.dialogue.service import Service
        from idas.voice.speech import Speech
        from idas.voice.voice import Voice, choose_synthesiser

        options, directory = self._options, self._directory
        language = options.language or (directory.language.code if directory else "en")
        recognizer = recognizer_for(options, language)
        service, profile = Service(recognizer, directory, self._settings), recognizer.bundle.profile
        if directory:
            serving.load_application(options.app, self._settings, recognizer, directory)
        synthesiser = choose_synthesiser(recognizer.language, profile, self._settings.voice.model)
        word = service.prompts.commands["operator"][0]
        said = np.pad(Voice(recognizer.language, synthesiser).render(Speech.of(word)), RATE // 4)
        if (heard := recognizer.recognize((said, RATE), service.commands).best) != word:
            raise ValueError(f"{synthesiser.name} said {word!r}, and the model heard {heard!r}")
        return f"the {profile} model understands {synthesiser.name}"

    def checks(self) -> Iterator[Check]:
        from idas.cache import cache_folder
        from idas.directory.database import sqlite_file

        options = self._options
        yield _tried(
            "Settings", "Correct the file; docs/service.md has every key.", self._read_settings
        )
        advice = "Check --db, and that this user may write there. `idas import` fills a directory."
        yield _tried("Database", advice, self._open_database)
        advice = "`idas rollback DIR` restores an earlier model. With no network, give --encoder."
        yield _tried("Model and voice", advice, self._hear)
        ports = {"SIP": options.sip, "AudioSocket": options.audiosocket, "HTTP": options.http}
        for name, port in ports.items() if any(ports.values()) else [("HTTP", serving.HTTP_PORT)]:
            kind = socket.SOCK_DGRAM if name == "SIP" else socket.SOCK_STREAM
            advice = (
                "Stop what has it or choose another; `listen` must be an address of this machine."
            )
            if port:
                yield _tried(
                    f"{name} port {port}",
                    advice,
                    partial(_port, self._settings.network.listen, port, kind),
                )
        advice = "Make room, or move the cache with XDG_CACHE_HOME."
        yield _tried("Cache", advice, lambda: _space(cache_folder()))
        if self._directory and (file := sqlite_file(options.db)):
            advice = "Make room, or lower calls.keep_days."
            yield _tried("Disk", advice, partial(_space, file.resolve().parent))


def doctor(options: Options) -> int:
    """Check the settings, the database, the model and the ports, with the options of `serve`."""
    healthy = True
    with ExitStack() as stack:
        for check in _Doctor(options, stack).checks():
            healthy &= check.ok
            if options.json:
                show_json(asdict(check))
            else:
                show(f"{'ok   ' if check.ok else 'FAULT'} {check.name}: {check.found}")
                if check.advice:
                    show(f"      {check.advice}")
    return int(not healthy)


def register(commands: Commands) -> None:
    serving.add_options(command(commands, "doctor", doctor, "db", "language?", "model", "json"))
