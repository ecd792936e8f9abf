"""The options and the output that several commands share."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from lexicon.folders import folders

if TYPE_CHECKING:
    from idas.directory.listing import Listing
    from idas.recognition.recognizer import Recognizer

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Options = argparse.Namespace
NAMES = "one name a line, or CSV with the columns name and count"
TRIALS = "a folder with names.txt, and trials.csv (path, answer; optionally speaker, homophones)"


def command(
    commands: Commands,
    name: str,
    run: Callable[[Options], int | None],
    *shared: str,
    quiet_log: bool = True,
) -> argparse.ArgumentParser:
    """Its help is `run`'s docstring. `shared` names common options; a ? makes one optional."""
    parser = commands.add_parser(
        name, help=(run.__doc__ or "").splitlines()[0], description=run.__doc__
    )
    parser.set_defaults(run=run, quiet_log=quiet_log)
    for option in shared:
        required = not option.endswith("?")
        match option.rstrip("?"):
            case "db":
                parser.add_argument(
                    "--db", required=required, help="an SQLite file, or a database URL"
                )
            case "language":
                parser.add_argument(
                    "--language", required=required, choices=list(folders()), type=str.lower
                )
            case "json":
                parser.add_argument(
                    "--json", action="store_true", help="print one JSON object a line"
                )
            case "encoding":
                parser.add_argument(
                    "--encoding", default="utf-8-sig", help="of the files, if not UTF-8"
                )
            case "model":
                parser.add_argument(
                    "--profile", choices=("neural", "classic"), help="default: neural"
                )
                parser.add_argument(
                    "--model", type=Path, metavar="DIR", help="a bundle from `idas train`"
                )
                parser.add_argument(
                    "--encoder", type=Path, metavar="DIR", help="a copy of openai/whisper-small"
                )
    return parser


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def language_for(options: Options) -> str | None:
    """As given, or else that of the model."""
    from idas.recognition.bundle import Bundle

    return options.language or (options.model and Bundle.load(options.model).language)


def recognizer_for(options: Options, language: str) -> "Recognizer":
    from idas.recognition.recognizer import Recognizer

    return Recognizer(language, options.profile, options.model, options.encoder)


def show(text: str) -> None:
    """Names come from users' files, and must not be able to drive the terminal."""
    encoding = sys.stdout.encoding or "utf-8"
    print(
        re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)
        .encode(encoding, "replace")
        .decode(encoding)
    )


def show_json(value: Any) -> None:
    print(json.dumps(value, default=str), flush=True)


def complain(error: Exception) -> None:
    named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
    print(f"idas: {named or error}", file=sys.stderr)


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """Columns that are empty in every row are left out."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show(
            "  ".join(
                cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width
            ).rstrip()
        )


def show_records(rows: Sequence[Mapping[str, object]]) -> None:
    """A table whose header is the first row's keys."""
    if rows:
        show_table([list(rows[0]), *(list(map(str, row.values())) for row in rows)])


def show_listings(listings: Sequence["Listing"], as_json: bool) -> None:
    if not as_json:
        return show_table(
            [
                (
                    x.name,
                    x.company * (x.company not in x.name),
                    x.street,
                    x.city,
                    ", ".join(x.numbers),
                    x.email,
                )
                for x in listings
            ]
        )
    for listing in listings:
        show_json(asdict(listing))
