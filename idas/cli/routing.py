"""`idas route`: training a router, trying it, measuring it, and putting it on the lines."""

import argparse
import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from idas.cli.common import (
    Commands,
    Options,
    command,
    complain,
    positive,
    show,
    show_json,
    show_records,
)
from idas.threads import cores

if TYPE_CHECKING:
    from idas.directory.directory import Directory
    from idas.recognition.recognizer import Recognizer
    from idas.routing.application import CallRouter
    from idas.routing.examples import Example
    from idas.routing.router import Decision, Reason, Router
    from idas.settings import Settings

_AT_ONCE = 2000  # Sentences, so that a long file takes no more memory than a short one.


def train(options: Options) -> None:
    """Learn to route from sentences (columns text,label) or from recordings (path,route)."""
    from idas.routing import training
    from idas.routing.examples import read_examples
    from idas.routing.model import check_replaceable

    check_replaceable(options.out)
    router = training.train(
        read_examples(options.examples, options.encoding),
        options.language,
        options.garbage,
        options.method.split(","),
        options.profile,
        options.encoder,
        options.jobs,
    )
    router.save(options.out)
    own = router.description
    weights, count = own.for_speech.full.weights, sum(own.examples.values())
    if options.json:
        return show_json(
            {"routes": len(router.routes), "examples": count, "language": own.language or None}
            | {"held_out": own.held_out, "accuracies": own.accuracies, "weights": weights}
        )
    show(f"Saved {options.out}: {len(router.routes)} routes, from {count:,} examples.")
    show_records(
        [
            {"Method": name, f"Right, of {own.held_out:,} held out": f"{accuracy:.1%}"}
            | {"Weight": f"{weights[name]:.1f}" if name in weights else ""}
            for name, accuracy in own.accuracies.items()
        ]
    )


def _decisions(
    router: "Router", rows: Sequence["Example"], options: Options
) -> Iterator["Decision | ValueError"]:
    """A row's recording is used if it has one. One that cannot be read spoils only its own row."""
    from acoustic.audio import AudioError
    from idas.progress import progress

    def each() -> Iterator["Decision | ValueError"]:
        for at in range(0, len(rows), _AT_ONCE):
            part = rows[at : at + _AT_ONCE]
            texts = iter(router.route_all([row.text for row in part if not row.path], options.jobs))
            for row in part:
                try:
                    yield router.route(row.path) if row.path else next(texts)
                except AudioError as error:
                    yield error

    return progress(each(), "Routing", len(rows))


def _described(reasons: Sequence["Reason"], row: int, folder: Path | None) -> list[dict[str, Any]]:
    from idas.desk.records import to_flac

    described = []
    for number, reason in enumerate(reasons, 1):
        described.append({"term": reason.term, "weight": round(reason.weight, 3)})
        if folder and reason.snippet is not None:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            (path := folder / f"{row:05}-{number}.flac").write_bytes(to_flac(reason.snippet))
            described[-1]["snippet"] = str(path)
    return described


def predict(options: Options) -> int:
    """Route each row of a file with the column text or path."""
    from idas.routing.examples import read_requests
    from idas.routing.router import Router

    rows, status = read_requests(options.input, options.encoding), 0
    router = Router(options.model, options.encoder)
    decisions = _decisions(router, rows, options)
    for number, (decision, row) in enumerate(zip(decisions, rows, strict=True), 1):
        line: dict[str, Any] = {"route": None, "confidence": 0.0}
        line |= {"path": str(row.path)} if row.path else {"text": row.text}
        if isinstance(decision, ValueError):
            complain(decision)
            status, line["error"] = 1, str(decision)
        else:
            line |= {"route": decision.route, "confidence": round(decision.confidence, 6)}
            line |= {"transcript": decision.text} if row.path and decision.text else {}
            if options.explain or options.snippets:
                line["reasons"] = _described(router.explain(decision), number, options.snippets)
        if options.json:
            show_json(line)
            continue
        show(f"{line['route'] or '(no route)'}  {line['confidence']:.0%}  {row.shown}")
        for reason in line.get("reasons", ()):
            weight = reason.pop("weight")
            show(f"    {weight:4.0%}  {'  '.join(reason.values())}")
    return status


def evaluate(options: Options) -> None:
    """Measure a router on labelled requests that it was not trained on."""
    from idas.evaluation.routing import Evaluation
    from idas.routing.examples import read_examples, warn
    from idas.routing.router import Router

    rows = [row for row in read_examples(options.examples, options.encoding) if row.route]
    router, decisions = Router(options.model, options.encoder), []
    known = {label.casefold() for label in router.description.labels}
    others = sorted({row.route for row in rows if row.route.casefold() not in known})
    warn("Counted as out of scope, since the model has no such route", others)
    for decision in _decisions(router, rows, options):
        if isinstance(decision, ValueError):
            raise decision
        decisions.append(decision)
    evaluation = Evaluation(router, rows, decisions)
    if options.report:
        evaluation.report(options.report)
    if options.json:
        return show_json(evaluation.figures())
    show_records(evaluation.summary())
    show("")
    show_records(evaluation.confusions())
    if options.report:
        show(f"\nWrote {options.report}.")


def examples(options: Options) -> None:
    """Save the requests that operators routed, as examples for the next training."""
    from idas.desk.log import CallLog
    from idas.directory.cleaning import escaped
    from idas.directory.database import open_database, writing
    from idas.directory.writer import log_action

    if (listed := options.out / "examples.csv").exists():
        raise ValueError(f"{listed} exists already: name another folder")
    engine, rows = open_database(options.db), []
    options.out.mkdir(0o700, parents=True, exist_ok=True)
    with writing(engine) as connection:
        log_action(connection, "examples_exported", options.out.name)
    for call_id, event, flac in CallLog(engine).route_examples():
        if route := event["route"] or options.garbage:
            name = re.sub(r"[^\w.-]|^-", "_", f"{call_id}-{event['turn']:02}.flac") if flac else ""
            if flac:
                (options.out / name).write_bytes(flac)
            rows.append((name, escaped(event["text"]), escaped(route)))
    with listed.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("path", "text", "route"), *rows])
    show(f"Wrote {len(rows):,} examples to {listed}.")


def application(
    settings: "Settings", recognizer: "Recognizer", directory: "Directory"
) -> "CallRouter":
    """What `idas serve --app routing` runs."""
    from idas.cli.serving import load_application
    from idas.dialogue.numbers import Numbering
    from idas.dialogue.prompts import Prompts
    from idas.routing.application import OPERATOR, CallRouter
    from idas.routing.examples import warn
    from idas.routing.latest import Latest
    from idas.routing.router import Router

    if (routing := settings.routing) is None:
        raise ValueError("routing needs --settings, with a model and routes under [routing]")
    destinations, code = routing.destinations, recognizer.language.code
    if "route_ask" not in (prompts := Prompts(recognizer.language)).wordings:
        raise ValueError(f"routing needs its prompts in {recognizer.language.folder}/routing.toml")
    numbering = Numbering(settings.country or prompts.country)
    for route, to in destinations.items():
        if to.number and not numbering.dialled(to.number, settings.transfers):
            raise ValueError(f"route {route}: the rules for transfers do not allow {to.number}")
        if to.app == "routing":
            raise ValueError(f"route {route}: a route cannot lead back to routing")

    def load() -> "Router":
        router = Router(routing.model)
        if router.description.language not in ("", code):
            raise ValueError(f"{routing.model} is for {router.description.language}, not {code}")
        routes = router.routes
        warn("These routes go to the operator", [r for r in routes if r not in destinations])
        warn(
            "The model has yet to learn these routes", [r for r in destinations if r not in routes]
        )
        router.warm_up()
        return router

    named = {to.app for to in destinations.values()} - {"", OPERATOR.app} | {"switchboard"}
    apps = {name: load_application(name, settings, recognizer, directory) for name in named}
    return CallRouter(Latest(Path(routing.model), load), routing, apps)


def _shared(parser: argparse.ArgumentParser, trained: bool) -> None:
    if trained:
        parser.add_argument(
            "--model", type=Path, required=True, metavar="DIR", help="from `idas route train`"
        )
    parser.add_argument(
        "--encoder", type=Path, metavar="DIR", help="a copy of openai/whisper-small"
    )
    parser.add_argument(
        "--jobs", type=positive, default=cores(), metavar="N", help="default: all cores"
    )


def register(commands: Commands) -> None:
    about = "Route calls by topic: train, predict, evaluate, or gather examples."
    route = commands.add_parser("route", help=about, description=about)
    actions = route.add_subparsers(title="actions", metavar="ACTION", required=True)
    garbage = "the label of requests that fit no route"

    parser = command(actions, "train", train, "language?", "json", "encoding", quiet_log=False)
    parser.add_argument("examples", type=Path, nargs="+", metavar="EXAMPLES.csv")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--garbage", metavar="LABEL", help=garbage)
    parser.add_argument(
        "--method",
        default="default",
        metavar="NAME,...",
        help="default, papers, or any that docs/routing.md lists; several are fused",
    )
    parser.add_argument(
        "--profile",
        choices=("neural", "classic"),
        default="neural",
        help="classic downloads nothing, and is less accurate",
    )
    _shared(parser, trained=False)

    parser = command(actions, "predict", predict, "json", "encoding", quiet_log=False)
    parser.add_argument("input", type=Path, metavar="INPUT.csv")
    parser.add_argument("--explain", action="store_true", help="give the terms behind each route")
    parser.add_argument("--snippets", type=Path, metavar="DIR", help="and save their sounds here")
    _shared(parser, trained=True)

    parser = command(actions, "evaluate", evaluate, "json", "encoding", quiet_log=False)
    parser.add_argument("examples", type=Path, nargs="+", metavar="TEST.csv")
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="plots, and mistakes with their reasons"
    )
    _shared(parser, trained=True)

    parser = command(actions, "examples", examples, "db")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--garbage", metavar="LABEL", help=f"{garbage}; default: leave them out")
