"""What supervisors watch: the live board, the figures by day, and the audit trail."""

from functools import partial
from math import ceil

from flask import Blueprint, render_template, request

from idas.desk import figures
from idas.directory.listing import ITEMS
from operator_ui.backend import backend
from operator_ui.paging import paged

PERIODS = (7, 30, 90)  # Days.
ACTIONS = (
    *("listened", "viewed_private", "edit", "add", "remove", "import", "undo", "respell"),
    *("backup", "calls_exported", "corrections_exported", "call_erased", "followed_up", "reopened"),
    *("signed_in", "password_set", "user_added", "user_changed", "user_reset", "user_removed"),
    *("token_added", "token_removed", "restore"),
)
_MOST_FAILED = 12
pages = Blueprint("overview", __name__)


@pages.get("/board")
def board() -> str:
    return render_template(
        "board_now.html" if "part" in request.args else "board.html",
        board=backend.dispatcher.board(),
        today=figures.by_day(backend.engine, backend.today(), 1)[1],
    )


@pages.get("/figures")
def by_day() -> str:
    days = chosen if (chosen := request.args.get("days", type=int)) in PERIODS else PERIODS[1]
    each, whole = figures.by_day(backend.engine, backend.today(), days)
    durations = {day: [own.mean("seconds", "calls")] for day, own in each.items()}
    order = [*ITEMS, *sorted(whole.items)]
    return render_template(
        "figures.html",
        days=days,
        periods=PERIODS,
        whole=whole,
        handlings=figures.HANDLINGS,
        rungs=figures.RUNGS,
        automation={day: own.shares("calls", figures.HANDLINGS) for day, own in each.items()},
        durations=durations,
        longest=20 * max(1, ceil(max(durations.values())[0] / 20)),
        items={
            item: {day: own.shares(f"item {item}", figures.RUNGS) for day, own in each.items()}
            for item in sorted(whole.items, key=order.index)
        },
        failed=figures.most_failed(backend.engine, min(each), _MOST_FAILED),
    )


@pages.get("/audit")
def audit() -> str:
    text, action = (request.args.get(name, "").strip() for name in ("text", "action"))
    found = paged(partial(backend.audit.entries, text, action))
    return render_template("audit.html", page=found, actions=ACTIONS)
