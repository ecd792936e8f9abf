"""The call log: search, replay, export, and the calls that somebody should follow up."""

import csv
import io
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

from flask import (
    Blueprint,
    Response,
    abort,
    flash,
    redirect,
    render_template,
    request,
    stream_with_context,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_login import current_user

from idas.desk.log import Search
from idas.directory.cleaning import escaped
from operator_ui.access import back, open_to
from operator_ui.backend import backend
from operator_ui.clips import audio_reply, with_waveforms
from operator_ui.paging import paged
from operator_ui.wording import _, local

OUTCOMES = (
    *("answered", "routed", "not_found", "operator", "message", "abandoned"),
    *("emergency", "too_long", "error", "completed"),
)
_EXPORTED = ("id", "started", "line", "caller", "asked", "outcome", "seconds", "follow_up")
_CHUNK = 1 << 16
pages = Blueprint("calls", __name__)


def _midnight(field: str, later: int = 0) -> datetime | None:
    if not (text := request.args.get(field)):
        return None
    try:
        day = date.fromisoformat(text) + timedelta(later)
        return datetime.combine(day, time(), backend.settings.zone).astimezone()
    except (ValueError, OverflowError, OSError):
        abort(400)


def _search() -> Search:
    text, outcome = (request.args.get(name, "") for name in ("text", "outcome"))
    if outcome not in ("", *OUTCOMES):
        abort(400)
    return Search(text, outcome, _midnight("from"), _midnight("to", 1))


def _call(call_id: str) -> dict[str, Any]:
    """Operators see only the calls that they may have to return."""
    call = next(iter(backend.call_log.recent(1, call_id)), None) or abort(404)
    return call if call["follow_up"] or current_user.is_supervisor else abort(403)


@pages.get("/calls")
def search() -> str:
    found = paged(partial(backend.call_log.search, _search()))
    return render_template("calls.html", page=found, outcomes=OUTCOMES)


@pages.get("/calls.csv")
def export() -> Response:
    wanted = _search()
    backend.audit.note(current_user.name, "calls_exported", request.query_string.decode("latin-1"))

    def lines() -> Iterator[str]:
        yield "\ufeff"  # So that Excel reads UTF-8.
        (writer := csv.writer(text := io.StringIO())).writerow(_EXPORTED)
        for call in backend.call_log.every(wanted):
            values = {**call, "started": local(call["started"]).isoformat(timespec="seconds")}
            writer.writerow([escaped(str(values[name])) for name in _EXPORTED])
            if text.tell() > _CHUNK:
                yield text.getvalue()
                text.seek(0)
                text.truncate()
        yield text.getvalue()

    headers = {"Content-Disposition": "attachment; filename=calls.csv"}
    return Response(stream_with_context(lines()), mimetype="text/csv", headers=headers)


@pages.get("/follow-ups")
@open_to("operators")
def follow_ups() -> str:
    shown = request.args.get("show", "")
    wanted = Search(
        outcome="message" * (shown == "messages"), follow_up="done" if shown == "done" else "open"
    )
    found = paged(partial(backend.call_log.search, wanted))
    return render_template("follow_ups.html", page=found, shown=shown)


@pages.get("/calls/<call_id>")
@open_to("operators")
def replay(call_id: str) -> str:
    call = _call(call_id)
    turns = with_waveforms(call["turns"], backend.call_log.audio(call_id))
    events = [event for event in call["events"] if event["event"] != "item"]
    moments = sorted([*turns, *events], key=lambda moment: moment["at"])
    return render_template("call.html", call=call, moments=moments)


@pages.get("/calls/<call_id>/audio/<int:turn>")
@open_to("operators")
def audio(call_id: str, turn: int) -> Response:
    reply = audio_reply(backend.call_log.audio(_call(call_id)["id"]).get(turn))
    backend.audit.note(current_user.name, "listened", f"{call_id} #{turn}")
    return reply


@pages.post("/calls/<call_id>/follow-up")
@open_to("operators")
def follow_up(call_id: str) -> ResponseReturnValue:
    done = request.form["done"] == "true"
    backend.call_log.follow_up(_call(call_id)["id"], done)
    backend.audit.note(current_user.name, "followed_up" if done else "reopened", call_id)
    return back(url_for(".follow_ups"))


@pages.post("/calls/<call_id>/erase")
def erase(call_id: str) -> ResponseReturnValue:
    backend.call_log.erase(_call(call_id)["id"])
    backend.audit.note(current_user.name, "call_erased", call_id)
    flash(_("The call and its recordings are erased."))
    return redirect(url_for(".search"), 303)
