"""Parses the command line. Each command imports what it needs only when it runs."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence

from idas.cli import (
    calls,
    desk,
    directory,
    doctor,
    evaluation,
    languages,
    models,
    recognition,
    routing,
    serving,
    switchboard,
    training,
    upkeep,
)
from idas.cli.common import complain
from idas.cli.logs import start_logging

_YOUNG_OBJECTS = 50_000  # Loading libraries and lists makes many objects, and little garbage.


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="idas", description="Telephone directory assistance, in Spanish and English."
    )
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (
        calls,
        directory,
        recognition,
        switchboard,
        routing,
        serving,
        doctor,
        desk,
        upkeep,
        training,
        evaluation,
        models,
        languages,
    ):
        module.register(commands)
    return top


def main(arguments: Sequence[str] | None = None) -> int:
    # Our matrices are small, so more threads only spin. This must come before numpy is loaded.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    gc.set_threshold(_YOUNG_OBJECTS)
    options = parser().parse_args(arguments)
    start_logging(logging.WARNING if options.quiet_log else logging.INFO)
    try:
        status = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130
    return status or 0
