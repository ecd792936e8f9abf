"""Builds the Flask application: its pages, its safeguards and its error pages."""

import logging
from datetime import timedelta

from flask import Flask, Response, render_template, request
from flask.sessions import SecureCookieSessionInterface
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import HTTPException

from idas.directory.listing import DirectoryError
from operator_ui import access, calls, desk, listings, overview, uploads, wording
from operator_ui.backend import Backend
from operator_ui.staging import LARGEST_UPLOAD
from operator_ui.wording import _

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_LARGEST_FORM = 256 * 1024  # Bytes.
log = logging.getLogger(__name__)


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        """Some browsers drop such a cookie on http://localhost, where no network carries it."""
        return request.is_secure or not access.is_local()


def _allow_uploads() -> None:
    if request.endpoint == "uploads.receive":
        request.max_content_length = LARGEST_UPLOAD


def _guarded(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


def _error_page(error: HTTPException | DirectoryError) -> tuple[str, int]:
    status = (error.code or 500) if isinstance(error, HTTPException) else 503
    if isinstance(error, DirectoryError):
        log.error("%s", error)
    message = {
        400: _("That request could not be understood."),
        403: _("This page is for supervisors."),
        404: _("There is nothing here. It may have expired, or been erased."),
        413: _("That is too large. Import files over 200 MB with the command idas import."),
        429: _("Too many attempts. Try again in ten minutes."),
        503: _("The service is busy. Try again in a moment."),
    }.get(status, _("Something went wrong."))
    if isinstance(error, CSRFError):
        message = _("This form has expired. Go back, reload the page and try again.")
    return render_template("error.html", message=message), status


def create_app(backend: Backend) -> Flask:
    app = Flask(__name__)
    app.extensions["idas"], app.session_interface = backend, _Sessions()
    app.config.update(
        SECRET_KEY=backend.accounts.secret(),
        SESSION_COOKIE_NAME="idas",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(hours=12),
        MAX_CONTENT_LENGTH=_LARGEST_FORM,
        WTF_CSRF_TIME_LIMIT=None,  # A desk stays open all day.
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.before_request(_allow_uploads)
    wording.install(app)
    access.install(app)
    CSRFProtect(app)
    for module in (desk, calls, overview, listings, uploads):
        app.register_blueprint(module.pages)
    app.after_request(_guarded)
    for kind in (HTTPException, DirectoryError):
        app.register_error_handler(kind, _error_page)
    return app
