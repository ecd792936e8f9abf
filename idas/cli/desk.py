"""Commands for the console's accounts, and for the corrections that it gathers."""

import argparse
import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING

from idas.cli.common import Commands, Options, command, show, show_json, show_table
from idas.cli.serving import HTTP_PORT

if TYPE_CHECKING:
    from idas.desk.accounts import Accounts


def _accounts(options: Options) -> "Accounts":
    from idas.desk.accounts import Accounts
    from idas.directory.database import open_database

    return Accounts(open_database(options.db))


def _show_link(options: Options, link: str) -> None:
    from idas.desk.accounts import LINK_HOURS

    show(f"{options.name} chooses a password at this link. It works once, for {LINK_HOURS} hours.")
    show(f"{options.url.rstrip('/')}/welcome/{link}")


def add(options: Options) -> None:
    """Add a user, and print the link at which they choose a password."""
    _show_link(options, _accounts(options).add(options.name, options.role, options.phone or ""))


def reset(options: Options) -> None:
    """Forget a user's password, sign them out, and print a new link."""
    _show_link(options, _accounts(options).reset(options.name))


def change(options: Options) -> None:
    """Change a user's role or telephone number."""
    values = {n: value for n in ("role", "phone") if (value := getattr(options, n)) is not None}
    if not values:
        raise ValueError("give --role or --phone")
    _accounts(options).change(options.name, **values)


def remove(options: Options) -> None:
    """Remove a user, and sign them out."""
    _accounts(options).remove(options.name)


def list_(options: Options) -> None:
    """List the users."""
    users = _accounts(options).all()
    for user in users if options.json else ():
        show_json({name: value for name, value in vars(user).items() if name != "token"})
    if not options.json:
        show_table([(u.name, u.role, u.phone, "" if u.has_password else "invited") for u in users])


def corrections(options: Options) -> None:
    """Save each name that was missed at first with its recording, as a manifest for training."""
    from idas.desk.log import CallLog
    from idas.directory.cleaning import escaped
    from idas.directory.database import open_database, writing
    from idas.directory.writer import log_action

    if (manifest := options.out / "manifest.csv").exists():
        raise ValueError(f"{manifest} exists already: name another folder")
    engine, rows = open_database(options.db), {}
    options.out.mkdir(0o700, parents=True, exist_ok=True)
    with writing(engine) as connection:
        log_action(connection, "corrections_exported", options.out.name)
    for call_id, turn, item, name, rung, flac in CallLog(engine).corrected_speech():
        path = options.out / re.sub(r"[^\w.-]", "_", f"{call_id}-{turn:02}.flac")
        path.write_bytes(flac)
        rows[path] = map(escaped, (path.name, call_id, name, item, rung))
    with manifest.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("path", "speaker", "text", "item", "rung"), *rows.values()])
    show(f"Wrote {len(rows):,} recordings and {manifest}.")


def _phone(text: str) -> str:
    if not re.fullmatch(r"(\+?\d[\d -]{0,30})?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a telephone number")
    return text


def register(commands: Commands) -> None:
    about = "Add, reset, change, remove or list the console's users."
    users = commands.add_parser("user", help=about, description=about)
    actions = users.add_subparsers(title="actions", metavar="ACTION", required=True)
    command(actions, "list", list_, "db", "json")
    for run in (add, reset, change, remove):
        parser = command(actions, run.__name__, run, "db")
        parser.add_argument("name")
        if run in (add, change):
            role = "operator" if run is add else None
            parser.add_argument("--role", choices=("operator", "supervisor"), default=role)
            parser.add_argument("--phone", type=_phone, help='where "Transfer to me" sends a call')
        if run in (add, reset):
            home = f"http://localhost:{HTTP_PORT}"
            parser.add_argument("--url", default=home, help=f"of the console; default: {home}")

    parser = command(commands, "corrections", corrections, "db")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
