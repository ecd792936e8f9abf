"""Uploading a file of listings: a preview of the changes first, then the import, and undo."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from idas.directory.database import reported
from idas.directory.imports import ImportOptions, last_change, undo_import
from idas.directory.listing import DirectoryError
from operator_ui.backend import backend
from operator_ui.wording import _

ENCODINGS = {"utf-8-sig": "UTF-8", "cp1252": "Windows-1252", "utf-16": "UTF-16"}
_SWITCHES = ("replace", "private_consent", "relist")
pages = Blueprint("uploads", __name__, url_prefix="/directory/uploads")


@pages.get("")
def form() -> str:
    with reported(backend.engine), backend.engine.connect() as connection:
        latest = last_change(connection)
    return render_template("upload.html", encodings=ENCODINGS, latest=latest)


@pages.post("")
def receive() -> ResponseReturnValue:
    if backend.staging.is_full:
        flash(_("Too many uploads are waiting. Import or discard them, or wait an hour."), "error")
        return redirect(url_for(".form"), 303)
    if (encoding := request.form["encoding"]) not in ENCODINGS:
        abort(400)
    pairs = (line.rpartition("=") for line in request.form.get("columns", "").splitlines())
    columns = {
        header.strip(): column.strip().lower() for header, _, column in pairs if column.strip()
    }
    replace, consent, relist = (name in request.form for name in _SWITCHES)
    options = ImportOptions(encoding, columns, replace, relist, consent)
    key = backend.staging.receive(request.files["file"], options)
    return redirect(url_for(".review", key=key), 303)


@pages.route("/<key>", methods=["GET", "POST"])
def review(key: str) -> ResponseReturnValue:
    upload = backend.staging.uploads.get(key) or abort(404)
    if request.method == "GET":
        return render_template("preview.html", upload=upload)
    if upload.job.done() and "discard" in request.form:
        backend.staging.discard(key)
        return redirect(url_for(".form"), 303)
    if upload.job.done() and upload.options.dry_run and not upload.error:
        backend.staging.apply(upload, current_user.name)
    return redirect(url_for(".review", key=key), 303)


@pages.post("/undo")
def undo() -> ResponseReturnValue:
    expected = request.form.get("change", type=int) or abort(400)
    try:
        undo_import(backend.directory.location, current_user.name, expected)
        flash(_("Undone. What was unlisted stays unlisted."))
    except DirectoryError as refusal:
        flash(_("Not saved: {reason}", reason=refusal), "error")
    return redirect(url_for(".form"), 303)
