"""The operator's desk: tasks are pushed to it, completed as they type, and sent back."""

import json
from collections.abc import Iterator
from time import monotonic, time
from typing import Any, get_args

from flask import Blueprint, Response, abort, render_template, request, stream_with_context
from flask.typing import ResponseReturnValue
from flask_login import current_user

from idas.desk import suggestions
from idas.desk.dispatch import View
from idas.desk.operators import Outcome, Verdict
from operator_ui.access import open_to
from operator_ui.backend import backend
from operator_ui.clips import audio_reply, with_waveforms
from operator_ui.wording import _

MOST_DESKS = 200  # Open at once on one node.
_LOOK, _PING = 0.25, 1.0  # Seconds between looks at the connection, and messages that try it.
_RECHECK = 5.0  # Seconds between checks that the user is still signed in.
Task = dict[str, Any]
pages = Blueprint("desk", __name__, url_prefix="/desk")


def _held(task_id: str) -> Task:
    return backend.dispatcher.task(current_user.name, task_id) or abort(404)


def _fields(task: Task) -> dict[str, str]:
    return task["items"] or ({task["item"]: ""} if task["item"] else {})


def _typed(task: Task) -> dict[str, str]:
    return {item: request.values.get(f"name-{item}", "").strip() for item in _fields(task)}


def _number(task: Task) -> str:
    """Where "Transfer to me" would send the call; blank if it cannot."""
    return (current_user.phone or backend.settings.number) if task["can_transfer"] else ""


def _offers(task: Task, item: str, names: dict[str, str]) -> dict[str, Any]:
    found = suggestions.suggest(backend.directory, task, item, names)
    names = names | {item: found[0].name} if found else {}
    return {"suggestions": found, "listings": suggestions.matching(backend.directory, task, names)}


def _rendered(task: Task) -> str:
    turns = with_waveforms(task["turns"], backend.dispatcher.clips(task["id"]))
    said = [turn for turn in turns if "waveform" in turn and not turn["command"]]
    failed = [t for t in said if t["item"] == task["item"] and t["topic"] in ("say", "spell")]
    return render_template(
        "task.html",
        task=task,
        turns=turns,
        played=[turn["number"] for turn in failed or said[-1:]],
        fields=_fields(task),
        number=_number(task),
        waited=time() - task["created"],
        **(_offers(task, task["item"], _fields(task)) if task["item"] else {}),
    )


@pages.get("")
@open_to("operators")
def page() -> str:
    return render_template("desk.html")


@pages.get("/events")
@open_to("operators")
def events() -> Response:
    """Server-sent events, each with the whole state. The operator is seated while it is open."""
    name, token, dispatcher = current_user.name, current_user.id, backend.dispatcher
    is_closed = request.environ.get("waitress.client_disconnected", bool)
    if dispatcher.open_tabs >= MOST_DESKS:
        abort(503)

    def stream() -> Iterator[str]:
        shown: View | None = None
        sent = checked = monotonic()
        with dispatcher.seated(name):
            while not is_closed():
                if (view := dispatcher.next_view(name, shown, _LOOK)) and view != shown:
                    is_new = view.task and view.task != (shown and shown.task)
                    task = dispatcher.task(name, view.task) if is_new else None
                    state = vars(view) | ({"html": _rendered(task)} if task else {})
                    shown, sent = view, monotonic()
                    yield f"data: {json.dumps(state)}\n\n"
                elif monotonic() - sent > _PING:
                    sent = monotonic()
                    yield "event: ping\ndata:\n\n"
                if monotonic() - checked > _RECHECK:
                    if not backend.accounts.by_token(token):
                        return
                    checked = monotonic()

    headers = {"X-Accel-Buffering": "no"}  # nginx would hold events back.
    return Response(stream_with_context(stream()), mimetype="text/event-stream", headers=headers)


@pages.post("/ready")
@open_to("operators")
def ready() -> ResponseReturnValue:
    wanted = request.form["ready"] == "true"
    if wanted:
        suggestions.prepare(backend.directory)
    return "", 204 if backend.dispatcher.set_ready(current_user.name, wanted) else 409


@pages.get("/tasks/<task_id>/suggestions")
@open_to("operators")
def suggest(task_id: str) -> str:
    task, item = _held(task_id), request.args["item"]
    if item not in _fields(task):
        abort(400)
    return render_template("offers.html", task=task, **_offers(task, item, _typed(task)))


@pages.get("/tasks/<task_id>/listings")
@open_to("operators")
def listings(task_id: str) -> str:
    task = _held(task_id)
    found = suggestions.matching(backend.directory, task, _typed(task))
    return render_template("matches.html", listings=found)


@pages.get("/tasks/<task_id>/audio/<int:turn>")
@open_to("operators")
def audio(task_id: str, turn: int) -> Response:
    call_id = _held(task_id)["call"]["id"]
    reply = audio_reply(backend.dispatcher.clips(task_id).get(turn))
    backend.audit.note(current_user.name, "listened", f"{call_id} #{turn}")
    return reply


@pages.post("/tasks/<task_id>/touch")
@open_to("operators")
def touch(task_id: str) -> ResponseReturnValue:
    backend.dispatcher.touch(current_user.name, task_id)
    return "", 204


@pages.post("/tasks/<task_id>/verdict")
@open_to("operators")
def verdict(task_id: str) -> ResponseReturnValue:
    gone = {"error": _("Not sent: this task is no longer yours.")}, 409
    if not (task := backend.dispatcher.task(current_user.name, task_id)):
        return gone
    outcome: Any = request.form["outcome"]
    possible = {"again": task["can_ask_again"], "transfer": _number(task), "message": True}
    if outcome not in get_args(Outcome) or not possible.get(outcome, task["item"]):
        abort(400)
    names = {}
    for item, text in _typed(task).items() if outcome == "named" else ():
        if item == task["item"] or text not in ("", _fields(task)[item]):
            if not (name := suggestions.as_listed(backend.directory, task, item, text)):
                return {"error": _("“{name}” is not in the list.", name=text), "item": item}, 422
            names[item] = name
    decided = Verdict(outcome, names, current_user.name, _number(task) * (outcome == "transfer"))
    return {} if backend.dispatcher.finish(task_id, decided) else gone
