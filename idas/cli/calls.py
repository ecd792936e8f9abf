"""Commands that place a call from recordings, and that read the call log."""

import gc
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from idas.cli import serving, switchboard
from idas.cli.common import (
    Commands,
    Options,
    command,
    positive,
    recognizer_for,
    show,
    show_json,
    show_listings,
    show_table,
)

if TYPE_CHECKING:
    from idas.desk.records import CallRecord
    from idas.recognition.recognizer import Recognizer

_ITEMS = ("city", "surname", "first_name", "company")
_FEW_COLLECTIONS = 1_000_000  # Loading the lists makes many objects, and no garbage.


def _show_turns(turns: list[dict[str, Any]]) -> None:
    for turn in turns:
        show(f"System: {turn['prompt']}")
        heard = ", ".join(
            f"{c['name']} {c['confidence']:.1%}"
            for c in turn["candidates"][:3] * bool(turn["stages"])
        )
        show(f"Caller: {heard or turn['understood'] or turn['keys'] or '(nothing understood)'}")
        if turn["stages"]:
            show(
                "        "
                + ", ".join(
                    f"{stage} {seconds * 1000:.0f} ms" for stage, seconds in turn["stages"].items()
                )
            )


def _report(record: "CallRecord", as_json: bool) -> None:
    turns = [turn.described() for turn in record.turns]
    if as_json:
        return show_json(
            {
                "outcome": record.outcome,
                "listings": list(map(asdict, record.listings)),
                "turns": turns,
            }
        )
    _show_turns(turns)
    show(f"\nOutcome: {record.outcome}")
    show_listings(record.listings, as_json=False)


def call(options: Options) -> None:
    """Play a caller from audio files, who agrees to every confirmation."""
    gc.set_threshold(_FEW_COLLECTIONS)
    from idas.dialogue.recorded_caller import place_call
    from idas.directory.directory import Directory

    recordings = {item: path for item in _ITEMS if (path := getattr(options, item))}
    with Directory(options.db) as directory:
        recognizer = recognizer_for(options, options.language or directory.language.code)
        _report(place_call(directory, recognizer, **recordings), options.json)
    gc.freeze()  # Or Python would walk them all once more as it exits.


def _demo_switchboard(options: Options, language: str, recognizer: "Recognizer") -> None:
    from idas import demo as sample
    from idas.directory.directory import Directory
    from idas.switchboard.conversation import Conversation

    requests = sample.requests(language)
    with (
        tempfile.TemporaryDirectory() as work,
        Directory(sample.build_staff(Path(work), language)) as directory,
    ):
        if options.serve:
            return serving.serve_demo(options, recognizer, directory, list(requests.values()))
        conversation = Conversation(directory, recognizer)
        if not options.json:
            show("A made-up company's switchboard. The caller's voice is synthetic.\n")
            show(f"System: {conversation.last.text}")
        for path in requests:
            switchboard.show_reply(conversation.ask(path), conversation.heard, options.json)


def demo(options: Options) -> None:
    """Place a spoken call on a sample directory; with --serve, open the phone and console."""
    from idas import demo as sample
    from idas.dialogue.recorded_caller import place_call
    from idas.directory.directory import Directory

    language = options.language or "en"
    recognizer = recognizer_for(options, language)
    if options.app == "switchboard":
        return _demo_switchboard(options, language, recognizer)
    with (
        tempfile.TemporaryDirectory() as work,
        Directory(sample.build_directory(Path(work), language)) as directory,
    ):
        if options.serve:
            own = sample.wanted(language)
            family = directory.lookup(
                city=own["city"], surname=own["surname"], first_name=own["first_name"]
            )
            examples = [*family, *directory.lookup(city=own["city"], limit=3)]
            return serving.serve_demo(
                options, recognizer, directory, [f"{x.name}, {x.city}" for x in examples]
            )
        if not options.json:
            show(f"A made-up directory of about {sample.LISTINGS:,} listings.")
            show("The caller's voice is synthetic.\n")
        recognizer.warm_up(directory.index("surname").vocabulary)
        _report(place_call(directory, recognizer, **sample.recordings(language)), options.json)
        if not options.json:
            show("\nFor requests in natural language, try `idas demo --app switchboard`.")


def log(options: Options) -> None:
    """List the logged calls; or show one, save its audio, or erase it."""
    from idas.desk.log import CallLog
    from idas.directory.database import open_database

    if (options.erase or options.audio) and not options.id:
        raise ValueError("--erase and --audio need a call's id")
    call_log = CallLog(open_database(options.db))
    if options.erase:
        call_log.erase(options.id)
        return show(f"Erased the call {options.id}.")
    if not (calls := call_log.recent(options.limit, options.id, options.outcome)) and options.id:
        raise ValueError(f"no call has the id {options.id!r}")
    for turn, flac in call_log.audio(options.id).items() if options.audio else ():
        options.audio.mkdir(parents=True, exist_ok=True)
        (options.audio / f"{options.id}-{turn:02}.flac").write_bytes(flac)
    for entry in calls if options.json else ():
        show_json(entry)
    if not options.json:
        show_table(
            [
                (
                    c["id"],
                    f"{c['started']:%Y-%m-%d %H:%M} UTC",
                    c["line"],
                    c["caller"],
                    f"{c['seconds']:.0f} s",
                    c["outcome"],
                )
                for c in calls
            ]
        )
        _show_turns(calls[0]["turns"] if options.id else [])


def register(commands: Commands) -> None:
    parser = command(commands, "demo", demo, "language?", "model", "json")
    parser.add_argument("--app", choices=serving.APPLICATIONS[:2], default="directory")
    parser.add_argument("--serve", action="store_true")
    parser.add_argument("--http", type=serving.port, default=serving.HTTP_PORT, metavar="PORT")

    parser = command(commands, "call", call, "db", "language?", "model", "json")
    for item in _ITEMS:
        parser.add_argument(f"--{item.replace('_', '-')}", type=Path, metavar="AUDIO")

    parser = command(commands, "log", log, "db", "json")
    parser.add_argument("id", nargs="?", default="")
    parser.add_argument("--outcome", default="", help="such as message or answered")
    parser.add_argument("--limit", type=positive, default=20, metavar="N")
    parser.add_argument("--audio", type=Path, metavar="DIR", help="save the call's recordings here")
    parser.add_argument("--erase", action="store_true")
