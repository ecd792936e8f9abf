"""Commands for backups, and for the API's tokens."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from idas.cli.common import Commands, Options, command, show, show_json, show_table

if TYPE_CHECKING:
    from idas.desk.tokens import Tokens


def backup(options: Options) -> None:
    """Copy the whole database to a file, even while it is in use. The file has hidden numbers."""
    from idas.directory.backup import back_up

    back_up(options.db, options.file)
    show(f"Wrote {options.file}")


def restore(options: Options) -> None:
    """Put a backup back: all of it into an empty database, or its listings into one in use."""
    from idas.directory.backup import restore as put_back

    if summary := put_back(options.file, options.db):
        show(
            f"Restored the listings: {summary.added:,} added, {summary.changed:,} changed and "
            f"{summary.removed:,} removed. `idas undo` takes that back."
        )
    else:
        show("Restored everything.")


def _tokens(options: Options) -> "Tokens":
    from idas.desk.tokens import Tokens
    from idas.directory.database import open_database

    return Tokens(open_database(options.db))


def add(options: Options) -> None:
    """Print a new token."""
    show(_tokens(options).add(options.name, options.edit))
    print("Keep it now: it cannot be shown again.", file=sys.stderr)


def remove(options: Options) -> None:
    """Remove a token. It stops working at once."""
    _tokens(options).remove(options.name)


def list_(options: Options) -> None:
    """List the tokens' names."""
    tokens = _tokens(options).all()
    for token in tokens if options.json else ():
        show_json(vars(token))
    if not options.json:
        show_table([(token.name, "edit" if token.may_edit else "read") for token in tokens])


def register(commands: Commands) -> None:
    for run in (backup, restore):
        command(commands, run.__name__, run, "db").add_argument("file", type=Path, metavar="FILE")
    about = "Add, remove or list the tokens of the HTTP API."
    tokens = commands.add_parser("token", help=about, description=about)
    actions = tokens.add_subparsers(title="actions", metavar="ACTION", required=True)
    command(actions, "list", list_, "db", "json")
    command(actions, "remove", remove, "db").add_argument("name")
    parser = command(actions, "add", add, "db")
    parser.add_argument("name", help="of the program that will use it")
    parser.add_argument("--edit", action="store_true", help="it may also change listings")
