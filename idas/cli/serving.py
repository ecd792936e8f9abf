"""`idas serve`: its options, and loading what it runs."""

import argparse
import inspect
import logging
import runpy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from idas.cli.common import Commands, Options, command, recognizer_for

if TYPE_CHECKING:
    from idas.dialogue.service import Application
    from idas.directory.directory import Directory
    from idas.recognition.recognizer import Recognizer
    from idas.settings import Settings

HTTP_PORT = 8080
APPLICATIONS = "directory", "switchboard", "routing"


def port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port")
    return int(text)


def _switchboard(
    recognizer: "Recognizer", directory: "Directory", counts: Path | None
) -> "Application":
    from idas import demo
    from idas.switchboard.application import prepare, switchboard
    from idas.switchboard.conversation import Conversation
    from idas.switchboard.learning import with_counts

    prepare(directory, grammar := with_counts(directory.language, counts))
    Conversation(directory, recognizer, grammar).ask(
        next(iter(demo.requests("en")))
    )  # Warms it up.
    return partial(switchboard, grammar=grammar)


def load_application(
    name: str,
    settings: "Settings",
    recognizer: "Recognizer",
    directory: "Directory",
    grammar: Path | None = None,
) -> "Application":
    """One of `APPLICATIONS`, or the `app` in a Python file."""
    from idas.cli import routing
    from idas.dialogue.assistance import directory_assistance

    if name == "directory":
        return directory_assistance
    if name == "switchboard":
        return _switchboard(recognizer, directory, grammar)
    if name == "routing":
        return routing.application(settings, recognizer, directory)
    if not Path(name).is_file():
        raise ValueError(f"{name} is neither a Python file nor one of {', '.join(APPLICATIONS)}")
    if not inspect.iscoroutinefunction(application := runpy.run_path(name).get("app")):
        raise ValueError(f"{name} must define `async def app(call)`")
    return application


def settings_for(options: Options) -> "Settings":
    from idas.settings import Settings, load_settings

    settings = load_settings(options.settings) if options.settings else Settings()
    if (
        not settings.network.is_local
        and (options.sip or options.audiosocket)
        and not settings.country
    ):
        raise ValueError('real lines need a country in the settings, such as country = "ES"')
    return settings


def serve(options: Options) -> None:
    """Take calls by SIP, from Asterisk, or from a browser. With no port given, just the browser.

    The operators' console is on the HTTP port.
    """
    from idas.cli import routing
    from idas.cli.node import Node, Ports
    from idas.directory.directory import Directory

    settings = settings_for(options)
    ports = Ports(options.sip, options.audiosocket, options.http)
    if options.grammar and options.app != "switchboard":
        raise ValueError("--grammar is for --app switchboard")
    with Directory(options.db) as directory:
        recognizer = recognizer_for(options, options.language or directory.language.code)
        application = load_application(
            options.app, settings, recognizer, directory, options.grammar
        )
        router = getattr(application, "router", None)
        if settings.routing and not router:  # For the API alone.
            router = routing.application(settings, recognizer, directory).router
        Node(recognizer, directory, settings, application, router=router).run(
            ports if any(ports) else Ports(http=HTTP_PORT)
        )


def serve_demo(
    options: Options, recognizer: "Recognizer", directory: "Directory", examples: list[str]
) -> None:
    from idas.cli.node import Node, Ports
    from idas.settings import Settings

    logging.getLogger("idas").setLevel(logging.INFO)
    application = load_application(options.app, Settings(), recognizer, directory)
    Node(recognizer, directory, Settings(), application, examples).run(
        Ports(http=options.http), open_browser=True
    )


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sip", type=port, metavar="PORT", help="UDP")
    parser.add_argument("--audiosocket", type=port, metavar="PORT")
    parser.add_argument(
        "--http", type=port, metavar="PORT", help="the console, the browser phone, and /readyz"
    )
    parser.add_argument("--settings", "--config", type=Path, metavar="FILE", help="a TOML file")
    parser.add_argument(
        "--app",
        default=APPLICATIONS[0],
        help=f"{', '.join(APPLICATIONS)}, or a Python file with your own `async def app(call)`",
    )
    parser.add_argument("--grammar", type=Path, metavar="FILE", help="from `idas learn-grammar`")


def register(commands: Commands) -> None:
    add_options(command(commands, "serve", serve, "db", "language?", "model", quiet_log=False))
