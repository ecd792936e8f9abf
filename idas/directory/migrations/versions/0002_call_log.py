"""The call log."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "calls",
        sa.Column("id", sa.Text, primary_key=True),
        *(
            sa.Column(n, sa.DateTime(timezone=True), nullable=False, index=True)
            for n in ("started", "expires")
        ),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("line", "caller", "outcome")),
        sa.Column("seconds", sa.Float, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("turns", "events")),
    )
    op.create_table(
        "recordings",
        sa.Column("call_id", sa.Text, primary_key=True),
        sa.Column("turn", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("flac", sa.LargeBinary, nullable=False),
    )
