"""Tokens for programs that use the HTTP API. Only their digests are kept."""

import secrets
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Engine, delete, insert, select, true

from idas.desk.accounts import AccountError, digest_of, valid_name
from idas.desk.schema import tokens
from idas.directory.database import reported, writing
from idas.directory.writer import log_action


@dataclass(frozen=True)
class Token:
    name: str
    may_edit: bool


class Tokens:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def _found(self, which: ColumnElement[bool]) -> list[Token]:
        statement = select(tokens.c.name, tokens.c.may_edit).where(which).order_by(tokens.c.name)
        with reported(self._engine), self._engine.connect() as connection:
            return [Token(*row) for row in connection.execute(statement)]

    def all(self) -> list[Token]:
        return self._found(true())

    def by_secret(self, secret: str) -> Token | None:
        return next(iter(self._found(tokens.c.digest == digest_of(secret))), None)

    def add(self, name: str, may_edit: bool) -> str:
        """Returns the secret, which cannot be had again."""
        name, secret = valid_name(name), f"idas_{secrets.token_urlsafe(32)}"
        with writing(self._engine) as connection:
            if connection.execute(select(tokens).where(tokens.c.name == name)).first():
                raise AccountError(f"there is a token named {name} already")
            row = {"name": name, "digest": digest_of(secret), "may_edit": may_edit}
            connection.execute(insert(tokens), row)
            log_action(connection, "token_added", name + " (edit)" * may_edit)
        return secret

    def remove(self, name: str) -> None:
        with writing(self._engine) as connection:
            gone = delete(tokens).where(tokens.c.name == valid_name(name))
            if not connection.execute(gone).rowcount:
                raise AccountError(f"there is no token named {name}")
            log_action(connection, "token_removed", name)
