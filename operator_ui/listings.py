"""The directory for supervisors: find and edit listings, set privacy, and fix pronunciations."""

from typing import Any

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from idas.directory import editing
from idas.directory.directory import LONGEST_QUERY
from idas.directory.imports import respell
from idas.directory.listing import COLUMNS, FLAGS, KINDS, Listing
from operator_ui.access import back
from operator_ui.backend import backend
from operator_ui.clips import audio_reply
from operator_ui.paging import PAGE
from operator_ui.wording import _

pages = Blueprint("listings", __name__, url_prefix="/directory")


def _text(name: str) -> str:
    return request.values.get(name, "").strip()[:LONGEST_QUERY]


def _note_view(entries: list[editing.Entry]) -> None:
    if entries:
        detail = "; ".join(f"{entry.listing.name} #{entry.id}" for entry in entries)
        backend.audit.note(current_user.name, "viewed_private", detail)


@pages.get("")
def search() -> str:
    query = {item: _text(item) for item in KINDS}
    found = editing.search(backend.directory, query, PAGE) if any(query.values()) else None
    _note_view([entry for entry in found or () if entry.listing.unlisted])
    return render_template("directory.html", query=query, entries=found, most=PAGE)


def _submitted() -> Listing:
    values: dict[str, Any] = {name: request.form.get(name, "") for name in COLUMNS}
    values |= {name: name in request.form for name in FLAGS}
    return Listing(**values)


@pages.route("/new", methods=["GET", "POST"])
@pages.route("/<int(max=9000000000000000000):listing_id>", methods=["GET", "POST"])
def edit(listing_id: int | None = None) -> ResponseReturnValue:
    entry = (
        None if listing_id is None else editing.entry(backend.directory, listing_id) or abort(404)
    )
    shown, version, error = entry.listing if entry else Listing(), entry and entry.version, ""
    if request.method == "POST":
        shown, version = _submitted(), request.form.get("version", "")
        seen = (entry.id, version) if entry else None
        try:
            if seen and "remove" in request.form:
                editing.remove(backend.directory, current_user.name, seen)
                flash(_("Removed. It can be undone under Upload."))
                return redirect(url_for(".search"), 303)
            saved = editing.save(backend.directory, shown, current_user.name, seen)
            flash(_("Saved. Callers get this from now on."))
            return redirect(url_for(".edit", listing_id=saved), 303)
        except editing.ConflictError:
            error = _("Not saved: somebody else has changed this listing. Open it again.")
        except ValueError as refusal:
            error = _("Not saved: {reason}", reason=refusal)
    elif entry and (shown.unlisted or (shown.private_phone and not shown.private_consent)):
        _note_view([entry])
    names = shown.first_name, shown.surname, shown.second_surname, shown.company, shown.city
    page = render_template(
        "listing.html",
        entry=entry,
        listing=shown,
        version=version,
        error=error,
        sayings=_sayings(*names) if entry else {},
    )
    return page, 422 if error else 200


def _sayings(*names: str) -> dict[str, str]:
    respellings, key = backend.directory.respellings(), backend.directory.customs.key
    return {name: respellings.get(key(name), "") for name in names if name}


@pages.get("/pronunciations")
def pronunciations() -> str:
    return render_template(
        "pronunciations.html",
        sayings=_sayings(_text("name")),
        respellings=sorted(backend.directory.respellings().items()),
    )


@pages.post("/pronunciations")
def fix_pronunciation() -> ResponseReturnValue:
    try:
        respell(backend.directory.location, _text("name"), _text("respelling"), current_user.name)
        flash(_("Saved. Callers get this from now on."))
    except ValueError as refusal:
        flash(_("Not saved: {reason}", reason=refusal), "error")
    return back()


@pages.get("/speech")
def speech() -> Response:
    text = _text("text")
    return audio_reply(backend.speak(text) if backend.directory.customs.key(text) else None)
