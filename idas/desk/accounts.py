"""The console's accounts. A password is only ever set by its owner, through a one-time link."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from functools import cache
from time import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, delete, insert, select, update
from werkzeug.security import check_password_hash, generate_password_hash

from idas.desk.schema import accounts
from idas.directory.database import read_settings, reported, writing
from idas.directory.writer import log_action, set_setting

SHORTEST_PASSWORD, LONGEST_PASSWORD = 10, 200
LINK_HOURS = 48
_FIRST = ""  # The name of the first supervisor's account, until they choose one.
_SECRET = "console secret"


class AccountError(ValueError):
    pass


@dataclass(frozen=True)
class Account:
    name: str
    role: str
    phone: str
    token: str
    has_password: bool


def plain_name(name: str) -> str:
    return name.strip().casefold()


def valid_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name := plain_name(name)):
        raise AccountError("a name has up to 64 letters, digits and the signs . @ - _")
    return name


def digest_of(link: str) -> str:
    return hashlib.sha256(link.encode()).hexdigest()


def _invitation() -> tuple[str, dict[str, Any]]:
    link = secrets.token_urlsafe(24)
    values = {"link": digest_of(link), "link_expires": time() + LINK_HOURS * 3600}
    return link, values | {"password": "", "token": secrets.token_hex(16)}


def _invited(link: str) -> ColumnElement[bool]:
    return (accounts.c.link == digest_of(link)) & (accounts.c.link_expires > time())


def _account(row: Any) -> Account:
    return Account(row.name, row.role, row.phone, row.token, bool(row.password))


@cache
def _nobodys_hash() -> str:
    return generate_password_hash(secrets.token_hex())


class Accounts:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def _rows(self, which: ColumnElement[bool]) -> list[Any]:
        with reported(self._engine), self._engine.connect() as connection:
            return list(connection.execute(select(accounts).where(which).order_by(accounts.c.name)))

    def _one(self, which: ColumnElement[bool]) -> Account | None:
        return next(map(_account, self._rows(which)), None)

    def all(self) -> list[Account]:
        return list(map(_account, self._rows(accounts.c.name != _FIRST)))

    def by_token(self, token: str) -> Account | None:
        return self._one((accounts.c.token == token) & (accounts.c.password != ""))

    def by_link(self, link: str) -> Account | None:
        return self._one(_invited(link))

    def by_password(self, name: str, password: str) -> Account | None:
        """An unknown name takes as long as a wrong password."""
        rows = self._rows((accounts.c.name == plain_name(name)) & (accounts.c.password != ""))
        stored = rows[0].password if rows else _nobodys_hash()
        return _account(rows[0]) if check_password_hash(stored, password) and rows else None

    def secret(self) -> str:
        """It signs the cookies. Every node has the same, and a restart signs nobody out."""
        with reported(self._engine), self._engine.connect() as connection:
            if secret := read_settings(connection).get(_SECRET):
                return str(secret)
        with writing(self._engine) as connection:
            if _SECRET not in read_settings(connection):
                set_setting(connection, _SECRET, secrets.token_hex(32))
            return str(read_settings(connection)[_SECRET])

    def first_link(self) -> str | None:
        """While there is no supervisor, a link that makes one. It replaces the one before."""
        if any(account.role == "supervisor" for account in self.all()):
            return None
        link, values = _invitation()
        with writing(self._engine) as connection:
            connection.execute(delete(accounts).where(accounts.c.name == _FIRST))
            connection.execute(
                insert(accounts).values(name=_FIRST, role="supervisor", phone="", **values)
            )
        return link

    def _check_free(self, connection: Connection, name: str) -> None:
        if connection.execute(select(accounts).where(accounts.c.name == name)).first():
            raise AccountError(f"there is a user named {name} already")

    def add(self, name: str, role: str, phone: str = "") -> str:
        """Returns their link."""
        name, (link, values) = valid_name(name), _invitation()
        with writing(self._engine) as connection:
            self._check_free(connection, name)
            if role == "supervisor":
                connection.execute(delete(accounts).where(accounts.c.name == _FIRST))
            connection.execute(insert(accounts).values(name=name, role=role, phone=phone, **values))
            log_action(connection, "user_added", f"{name} ({role})")
        return link

    def _alter(self, name: str, statement: Any, action: str, detail: str = "") -> None:
        name = valid_name(name)
        with writing(self._engine) as connection:
            if not connection.execute(statement.where(accounts.c.name == name)).rowcount:
                raise AccountError(f"there is no user named {name}")
            log_action(connection, action, f"{name} {detail}".strip())

    def reset(self, name: str) -> str:
        """Forget the password, end the sessions, and return a new link."""
        link, values = _invitation()
        self._alter(name, update(accounts).values(values), "user_reset")
        return link

    def change(self, name: str, **values: str) -> None:
        """The `role` or the `phone`."""
        self._alter(
            name, update(accounts).values(values), "user_changed", " ".join(values.values())
        )

    def remove(self, name: str) -> None:
        self._alter(name, delete(accounts), "user_removed")

    def accept(self, link: str, name: str, password: str) -> Account:
        """Use up a link. `name` counts only for the first supervisor."""
        if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
            raise AccountError(
                f"a password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters"
            )
        values = {"password": generate_password_hash(password), "link": "", "link_expires": 0}
        with writing(self._engine) as connection:
            if not (row := connection.execute(select(accounts).where(_invited(link))).first()):
                raise AccountError("this link has been used, or has expired")
            if row.name == _FIRST:
                self._check_free(connection, name := valid_name(name))
            own = update(accounts).where(accounts.c.name == row.name)
            own = own.values(name=row.name or name, **values).returning(accounts)
            account = _account(connection.execute(own).one())
            log_action(connection, "password_set", account.name, who=account.name)
        return account

    def sign_out(self, name: str) -> None:
        """Everywhere, so that a copy of the cookie is worth nothing."""
        own = update(accounts).where(accounts.c.name == name)
        with reported(self._engine), self._engine.begin() as connection:
            connection.execute(own.values(token=secrets.token_hex(16)))
