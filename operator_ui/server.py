"""The console under Waitress."""

import gc
import logging
import socket
import threading
from time import sleep

import waitress

from idas.desk import suggestions
from idas.directory.listing import DirectoryError
from operator_ui.app import create_app
from operator_ui.backend import Backend
from operator_ui.desk import MOST_DESKS
from operator_ui.processes import end_with_parent
from operator_ui.staging import LARGEST_UPLOAD

_PAGE_THREADS = 32  # Each open desk holds one more, for its event stream.
_REFRESH = 0.5  # Seconds.
log = logging.getLogger(__name__)


def _keep_house(backend: Backend) -> None:
    while True:
        try:
            if backend.dispatcher.open_tabs:
                suggestions.prepare(backend.directory)
        except DirectoryError as error:
            log.error("%s", error)
        backend.staging.expire()
        sleep(_REFRESH)


def serve(backend: Backend, listener: socket.socket) -> None:
    end_with_parent(backend.staging.close)
    app = create_app(backend)
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    gc.freeze()
    threading.Thread(target=_keep_house, args=[backend], name="lists", daemon=True).start()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    waitress.serve(
        app,
        sockets=[listener],
        threads=MOST_DESKS + _PAGE_THREADS,
        connection_limit=3 * MOST_DESKS,
        asyncore_use_poll=True,
        channel_request_lookahead=1,  # So that a closed tab is noticed.
        max_request_body_size=2 * LARGEST_UPLOAD,
        trusted_proxy="127.0.0.1",
        trusted_proxy_headers={"x-forwarded-for", "x-forwarded-proto"},
        ident="idas",
    )
