"""Everything behind the pages, and how a request reaches it."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import cast

from flask import current_app
from werkzeug.local import LocalProxy

from idas.desk.accounts import Accounts
from idas.desk.audit import Audit
from idas.desk.dispatch import Dispatcher
from idas.desk.log import CallLog
from idas.directory.directory import Directory
from idas.settings import Operators
from operator_ui.staging import Staging


class Backend:
    """`speak` gives a FLAC file of a text, as callers would hear it."""

    def __init__(
        self, directory: Directory, settings: Operators, speak: Callable[[str], bytes]
    ) -> None:
        self.directory, self.settings, self.speak = directory, settings, speak
        self.engine = engine = directory.engine
        self.call_log, self.dispatcher = CallLog(engine, settings.zone), Dispatcher(engine)
        self.accounts, self.audit = Accounts(engine), Audit(engine)
        self.staging = Staging(directory.location)

    def today(self) -> date:
        return datetime.now(UTC).astimezone(self.settings.zone).date()


backend = cast(Backend, LocalProxy(lambda: current_app.extensions["idas"]))
