"""Signing in, and who may see what. A page is for supervisors unless it says otherwise."""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

from flask import Blueprint, Flask, abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_limiter import Limiter
from flask_login import LoginManager, UserMixin, current_user, login_user

from idas.desk.accounts import (
    LONGEST_PASSWORD,
    SHORTEST_PASSWORD,
    Account,
    AccountError,
    plain_name,
)
from operator_ui.backend import backend
from operator_ui.wording import LANGUAGES, _

View = TypeVar("View", bound=Callable[..., Any])
THEMES = ("light", "dark")
_BY_NAME, _BY_ADDRESS = "5 per 10 minutes", "50 per 10 minutes"  # Failed sign-ins.
_YEAR = 365 * 86400
pages = Blueprint("access", __name__)


class User(UserMixin):
    def __init__(self, account: Account) -> None:
        self.id, self.name, self.phone = account.token, account.name, account.phone
        self.is_supervisor = account.role == "supervisor"


def open_to(audience: str) -> Callable[[View], View]:
    """Lets "operators" or "anyone" see a page."""

    def mark(view: View) -> View:
        view.audience = audience  # type: ignore[attr-defined]
        return view

    return mark


def is_local() -> bool:
    return urlsplit(request.host_url).hostname in ("localhost", "127.0.0.1", "::1")


def back(default: str = "/") -> ResponseReturnValue:
    """To the page named in `next`, which cannot be on another site."""
    path = "".join(filter(str.isprintable, request.values.get("next") or default))
    return redirect("/" + path.lstrip("/\\ "), 303)


def _start_session(account: Account) -> None:
    session.clear()
    login_user(User(account))
    backend.audit.note(account.name, "signed_in", request.remote_addr or "")


@pages.get("/")
@open_to("operators")
def home() -> ResponseReturnValue:
    return redirect(url_for("overview.board" if current_user.is_supervisor else "desk.page"))


@pages.route("/sign-in", methods=["GET", "POST"])
@open_to("anyone")
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("sign_in.html")
    if account := backend.accounts.by_password(request.form["name"], request.form["password"]):
        _start_session(account)
        return back()
    return render_template("sign_in.html", error=_("Wrong name or password.")), 401


@pages.route("/welcome/<link>", methods=["GET", "POST"])
@open_to("anyone")
def welcome(link: str) -> ResponseReturnValue:
    if not (account := backend.accounts.by_link(link)):
        message = _("This link has been used, or has expired. Ask for a new one.")
        return render_template("error.html", message=message), 404
    error, form = "", request.form
    if request.method == "POST":
        try:
            if form["password"] != form["again"]:
                raise AccountError(_("The two passwords differ."))
            _start_session(backend.accounts.accept(link, form.get("name", ""), form["password"]))
            return back()
        except AccountError as refusal:
            error = str(refusal)
    lengths = SHORTEST_PASSWORD, LONGEST_PASSWORD
    page = render_template("welcome.html", account=account, error=error, lengths=lengths)
    return page, 422 if error else 200


@pages.post("/sign-out")
@open_to("operators")
def sign_out() -> ResponseReturnValue:
    backend.accounts.sign_out(current_user.name)
    session.clear()
    return redirect(url_for(".sign_in"), 303)


@pages.post("/preferences")
@open_to("anyone")
def preferences() -> ResponseReturnValue:
    response: Any = back()
    for name, allowed in (("language", LANGUAGES), ("theme", THEMES)):
        if request.form.get(name) in allowed:
            response.set_cookie(name, request.form[name], _YEAR, httponly=True, samesite="Lax")
    return response


def install(app: Flask) -> None:
    LoginManager(app).user_loader(
        lambda token: User(account) if (account := backend.accounts.by_token(token)) else None
    )
    app.register_blueprint(pages)
    limiter = Limiter(lambda: request.remote_addr or "", app=app, storage_uri="memory://")
    failed: dict[str, Any] = {"methods": ["POST"], "deduct_when": lambda r: r.status_code == 401}
    by_name = limiter.limit(
        _BY_NAME, key_func=lambda: f"user {plain_name(request.form['name'])[:64]}", **failed
    )
    app.view_functions["access.sign_in"] = limiter.limit(_BY_ADDRESS, **failed)(by_name(sign_in))
    app.extensions["idas limiter"] = limiter  # The limits hold it only weakly.

    @app.before_request
    def check() -> ResponseReturnValue | None:
        view = app.view_functions.get(request.endpoint or "static")
        audience = getattr(view, "audience", "supervisors")
        if not (request.is_secure or is_local() or request.endpoint == "static"):
            message = _("From another machine, the console must be opened over HTTPS.")
            return render_template("error.html", message=message), 403
        if request.endpoint in (None, "static") or audience == "anyone":
            return None
        if not current_user.is_authenticated:
            wanted = request.full_path.rstrip("?") if request.method == "GET" else "/"
            return redirect(url_for("access.sign_in", next=None if wanted == "/" else wanted))
        if audience == "supervisors" and not current_user.is_supervisor:
            abort(403)
        return None
