"""The call log, its figures, and the console's accounts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    searched = "started", "expires", "outcome", "words", "id"
    op.create_table(
        "calls",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.DateTime(timezone=True), "started", "expires"),
        *_required(sa.Text, "line", "caller", "outcome"),
        *_required(sa.Float, "seconds"),
        *_required(sa.Text, "asked", "words", "follow_up"),
        *_required(sa.JSON, "turns", "events"),
        sa.Index("ix_calls_expires", "expires"),
        sa.Index("calls_by_time", *searched),
        sa.Index("calls_to_follow_up", "follow_up", *searched),
    )
    op.create_table(
        "recordings",
        sa.Column("call_id", sa.Text, primary_key=True),
        sa.Column("turn", sa.Integer, primary_key=True, autoincrement=False),
        *_required(sa.LargeBinary, "flac"),
    )
    op.create_table(
        "corrections",
        sa.Column("call_id", sa.Text, nullable=False, index=True),
        *_required(sa.Integer, "turn"),
        *_required(sa.Date, "day"),
        *_required(sa.Text, "item", "name", "rung"),
        sa.Index("corrections_by_day", "day", "item", "name", "rung"),
    )
    op.create_table(
        "tallies",
        sa.Column("day", sa.Date, primary_key=True),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("measure", "kind")),
        *_required(sa.Float, "total"),
    )
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Text, "role", "phone", "password", "link"),
        *_required(sa.Float, "link_expires"),
        sa.Column("token", sa.Text, nullable=False, unique=True),
    )
    op.create_index("undoable", "audit", ["first_listing"])
