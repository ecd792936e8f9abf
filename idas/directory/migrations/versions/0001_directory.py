"""The directory's tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_TEXTS = (
    "city surname second_surname first_name title gender company street phone fax email room "
    "department private_phone aliases source_id"
)
_ITEMS = ("city", "surname", "second_surname", "first_name", "company")


def _required(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def _key(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _name_ids() -> list[sa.Column[Any]]:
    return [_required(f"{item}_id", sa.BigInteger, "0") for item in _ITEMS]


def _listing() -> list[sa.Column[Any]]:
    return [
        *(_required(name, sa.Text, "") for name in _TEXTS.split()),
        *(_required(name, sa.Boolean, sa.false()) for name in ("private_consent", "unlisted")),
        *_name_ids(),
        _required("identity", sa.BigInteger),
    ]


def _texts(*names: str) -> list[sa.Column[Any]]:
    return [_required(name, sa.Text) for name in names]


def upgrade() -> None:
    op.create_table("listings", _key("id", _ID), *_listing())
    op.create_index(
        "by_surname", "listings", ["surname_id", "first_name_id", "city_id", "unlisted"]
    )
    op.create_index("by_city", "listings", ["city_id", "surname_id", "first_name_id", "unlisted"])
    op.create_index("by_first_name", "listings", ["first_name_id"])
    op.create_index("by_identity", "listings", ["identity"])
    for name, columns, rows in (
        ("by_company", ["company_id", "city_id"], sa.text("company_id > 0")),
        ("by_source_id", ["source_id"], sa.text("source_id > ''")),
    ):
        op.create_index(name, "listings", columns, sqlite_where=rows, postgresql_where=rows)

    op.create_table("other_names", _required("id", sa.BigInteger), *_name_ids())
    op.create_index("ix_other_names_id", "other_names", ["id"])
    for item in ("city", "surname", "first_name", "company"):
        op.create_index(f"other_{item}", "other_names", [f"{item}_id"])

    op.create_table(
        "names", _key("id", _ID), *_texts("kind", "text"), _required("listed", sa.Integer)
    )
    op.create_table(
        "forms",
        *(_key(name, sa.BigInteger) for name in ("id", "name_id")),
        *_texts("kind", "text"),
        _required("share", sa.Float),
        sqlite_with_rowid=False,
    )
    op.create_table("respellings", _key("key", sa.Text), *_texts("respelling"))
    op.create_table("settings", _key("name", sa.Text), *_texts("value"))

    op.create_table(
        "audit",
        sa.Column("id", _ID, primary_key=True),
        _required("at", sa.DateTime(timezone=True)),
        *_texts("who", "action", "detail"),
        sa.Column("first_listing", sa.BigInteger),
    )
    op.create_table(
        "history", _key("audit_id", sa.BigInteger), _key("id", sa.BigInteger), *_listing()
    )
