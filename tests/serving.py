"""`idas serve` in a process of its own, with every kind of line."""

import http.cookiejar
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import suppress

from benchmarks.phones import free_port
from idas import Directory, import_files
from idas.desk.log import CallLog


def eventually(condition):
    for _ in range(1200):
        if result := condition():
            return result
        time.sleep(0.05)
    raise AssertionError("it never happened")


class Server:
    def __init__(self, folder, listings, settings, *options, db=None):
        self._options = options
        self.db, self._log, self._settings = (folder / n for n in ("idas.db", "log", "idas.toml"))
        self.db = db or self.db
        (folder / "listings.csv").write_text(listings)
        self._settings.write_text(settings)
        import_files([folder / "listings.csv"], self.db, "en")
        self.sip, self.audiosocket, self.http = (
            free_port(socket.SOCK_DGRAM),
            free_port(),
            free_port(),
        )
        self.url, self.directory = f"http://127.0.0.1:{self.http}", Directory(self.db)

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path, **headers):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(self.url + path, headers=headers)) as reply:
            return reply.read().decode()

    def readiness(self):
        try:
            return self.get("/readyz").strip()
        except urllib.error.HTTPError as error:
            return error.read().decode().strip()

    def logged(self, wanted):
        for _ in range(200):
            if found := [c for c in CallLog(self.directory.engine).recent(100) if wanted(c)]:
                return found[0]
            time.sleep(0.05)
        raise AssertionError(self.log)

    def start(self):
        own = os.environ | {"XDG_STATE_HOME": str(self._log.parent)}
        command = [sys.executable, "-m", "idas", "serve", f"--db={self.db}", *self._options]
        command += [f"--{line}={getattr(self, line)}" for line in ("sip", "audiosocket", "http")]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, f"--settings={self._settings}"], stderr=log, env=own
            )
        while self.process.poll() is None:
            with suppress(OSError):
                return self.get("/readyz")
            time.sleep(0.1)
        raise AssertionError(self.log)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()
        self.directory.close()
        assert "Traceback" not in self.log, self.log


class Operator:
    """At the desk and ready, from a one-time link."""

    def __init__(self, url, link):
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        self._browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
        self._url, password = url, "a long enough password"
        self.post(f"/welcome/{link}", "/sign-in", name="ana", password=password, again=password)
        self.events = self.open("/desk/events")
        self.events.readline()
        self.post("/desk/ready", ready="true")

    def open(self, path, data=None):
        return self._browser.open(self._url + path, data, 30)

    def post(self, path, page="/desk", **fields):
        token = re.search(r'name="csrf_token" value="(.*?)"', self.open(page).read().decode())[1]
        return self.open(path, urllib.parse.urlencode({"csrf_token": token, **fields}).encode())

    def next_task(self):
        states = (json.loads(line[5:]) for line in self.events if line.startswith(b"data: {"))
        return next(state["task"] for state in states if state["task"])
