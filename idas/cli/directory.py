"""Commands that fill, search and write out a directory."""

import argparse
import atexit
import gc
import sys
from pathlib import Path

from idas.cli.common import Commands, Options, command, positive, show, show_json, show_listings

_NOTES_SHOWN = 30


def import_(options: Options) -> None:
    """Load listings from CSV, TSV, XLSX, vCard, LDIF or voicemail.conf files.

    Importing again merges. On any error the directory stays as it was.
    """
    from idas.directory.imports import ImportOptions, import_files

    how = ImportOptions(
        options.encoding,
        dict(options.map),
        options.replace,
        options.relist,
        options.private_consent,
        options.dry_run,
    )
    summary = import_files(options.files, options.db, options.language, how)
    if options.json:
        fields = {name: value for name, value in vars(summary).items() if not name.startswith("_")}
        return show_json(
            fields | {"notes": list(map(vars, summary.notes)), "dry_run": options.dry_run}
        )
    for note in summary.notes[:_NOTES_SHOWN]:
        show(f"{note.where}: {note.what.replace('_', ' ')}: {note.reason}")
    if len(summary.notes) > _NOTES_SHOWN:
        show("… and more, which --json lists.")
    counts = [
        f"{getattr(summary, name):,} {name}"
        for name in ("added", "changed", "unchanged", "removed", "skipped", "ambiguous")
    ]
    show(", ".join(counts) + f". The files mark {summary.unlisted:,} as unlisted.")
    if summary.private_numbers:
        show(
            f"Private numbers held back for lack of consent: {summary.private_numbers:,}. "
            "--private-consent records it."
        )
    if summary.ignored_columns:
        names = ", ".join(summary.ignored_columns[:12]) + ", …" * (
            len(summary.ignored_columns) > 12
        )
        show(f"Columns not used (--map can name them): {names}")
    if options.dry_run:
        show("This was a dry run: nothing was changed.")


def undo(options: Options) -> None:
    """Take back the latest import or edit. What it made unlisted stays unlisted."""
    from idas.directory.imports import undo_import

    show(f"Undid the latest {undo_import(options.db)}.")


def lookup(options: Options) -> None:
    """Search by typed names, forgiving accents, slips and sound-alikes."""
    from idas.directory.directory import Directory

    query = {item: getattr(options, item) for item in ("city", "surname", "first_name", "company")}
    with Directory(options.db) as directory:
        found = directory.lookup(**query, limit=options.limit)
    # Nothing is left open, and a last collection would be a fifth of the command's time.
    atexit.register(gc.freeze)
    show_listings(found, options.json)
    if not options.json and len(found) in (0, options.limit):
        print(
            "There may be more: see --limit." if found else "No listing matches.", file=sys.stderr
        )


def export_(options: Options) -> None:
    """Write the public listings as CSV or XLSX, which `idas import` reads back."""
    from idas.directory.export import export

    if (out := options.file or options.out) is None:
        raise ValueError("name the file to write, such as listings.csv")
    show(f"Wrote {export(options.db, out, options.backup):,} listings to {out}.")


def pronounce(options: Options) -> None:
    """Set how a name is said, for recognition and speech, such as: Nguyen win."""
    from idas.directory.imports import respell

    respell(options.db, options.name, options.respelling)


def generate(options: Options) -> None:
    """Make up a directory of any size as a CSV file, for trials and load tests."""
    from idas import demo
    from idas.directory.generator import write_generated

    write_generated(
        options.out,
        options.names or demo.FOLDER / options.language,
        options.size,
        options.language,
        options.seed,
    )
    show(f"Wrote {options.size:,} made-up listings to {options.out}.")


def _mapping(text: str) -> tuple[str, str]:
    header, equals, column = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not HEADER=column")
    return header, column.strip().lower()


def register(commands: Commands) -> None:
    parser = command(commands, "import", import_, "db", "language?", "encoding", "json")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument(
        "--map",
        type=_mapping,
        action="append",
        default=[],
        metavar="HEADER=COLUMN",
        help="what a header means; COLUMN may be `ignore`",
    )
    for flag, meaning in {
        "--dry-run": "show what would change, and change nothing",
        "--replace": "also remove the listings that these files lack",
        "--private-consent": "record that the private numbers in these files may be given",
        "--relist": "let these files list again what is now unlisted",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)

    command(commands, "undo", undo, "db")

    parser = command(commands, "lookup", lookup, "db", "json")
    for item in ("--city", "--surname", "--first-name", "--company"):
        parser.add_argument(item, default="")
    parser.add_argument("--limit", type=positive, default=50, metavar="N", help="default: 50")

    parser = command(commands, "export", export_, "db")
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE")
    parser.add_argument("--out", type=Path, metavar="FILE", help="the same as FILE")
    parser.add_argument(
        "--backup",
        action="store_true",
        help="include unlisted and private numbers; this is audited",
    )

    parser = command(commands, "pronounce", pronounce, "db")
    parser.add_argument("name")
    parser.add_argument(
        "respelling", help='as the language would write the sound; "" takes it back'
    )

    parser = command(commands, "generate", generate, "language")
    parser.add_argument("--size", type=positive, required=True, metavar="N")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--names",
        type=Path,
        metavar="DIR",
        help="with cities, surnames, first_names and companies.csv",
    )
    parser.add_argument("--seed", type=int, default=0)
