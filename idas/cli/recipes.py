"""The options that make a recipe, for every command that trains."""

import argparse
from collections.abc import Mapping
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from idas.cli.common import Options, positive
from idas.threads import cores

if TYPE_CHECKING:
    from idas.recognition.training.recipe import Recipe

CORPUS = "a CSV manifest, or a Kaldi, Common Voice, LibriSpeech or SpeechDat folder"
_SETTINGS = "language", "profile", "noise", "line", "dev", "held_out", "seed", "start_from"
_SECTIONS = {
    "sizes": ("excerpts", "states", "gaussians", "epochs"),
    "method": ("models", "distance", "clustering", "mixtures", "baum_welch"),
}


def recipe_for(
    options: Options, defaults: Mapping[str, Any] | None = None, **fixed: Any
) -> "Recipe":
    """The TOML file among the arguments, if there is one, under the options that were given."""
    from idas.recognition.training.recipe import load_recipe

    def given(*names: str) -> dict[str, Any]:
        return {
            name: value for name in names if (value := getattr(options, name, None)) is not None
        }

    files = [path for path in options.corpora if path.suffix.lower() == ".toml"]
    if files and len(options.corpora) > 1:
        raise ValueError("give either one recipe or corpora: a recipe names its own")
    settings = given(*_SETTINGS, "encoder", "work") | {s: given(*n) for s, n in _SECTIONS.items()}
    if not files:
        if "language" not in settings | fixed:
            raise ValueError("give --language")
        settings["corpora"] = options.corpora
    return load_recipe(files[0] if files else None, defaults, **settings | fixed)


def workers_for(options: Options) -> AbstractContextManager[None]:
    from acoustic.training.parallel import workers

    if options.cluster and not find_spec("distributed"):
        raise ValueError("--cluster needs Dask: install idas with the extra [cluster]")
    return workers(options.jobs, options.cluster)


def add_corpora(parser: argparse.ArgumentParser, how_many: str = "+") -> None:
    add = parser.add_argument
    add("corpora", nargs=how_many, type=Path, metavar="CORPUS", help=f"{CORPUS}; or a TOML recipe")
    add("--jobs", type=positive, default=cores(), metavar="N", help="cores to use (default: all)")
    add("--cluster", metavar="ADDRESS", help="a Dask scheduler, whose workers all see --work")
    add(
        "--work", type=Path, metavar="DIR", help="for features and checkpoints (default: the cache)"
    )


def add_options(parser: argparse.ArgumentParser, how_many: str = "+") -> None:
    add_corpora(parser, how_many)
    add = parser.add_argument
    many: dict[str, Any] = {"type": Path, "action": "append", "metavar": "CORPUS"}
    add("--noise", **many, help="recordings of noise to mix in")
    add("--dev", **many, help="a corpus whose speakers are all held out")
    add("--held-out", action="append", metavar="SPEAKER", help="keep this one out of training")
    add("--line", type=float, metavar="SHARE", help="of the clips, put through a simulated line")
    add("--excerpts", type=positive, metavar="N", help="the most clips to cut from the recordings")
    add("--seed", type=int, metavar="N", help="the same seed gives the same model (default: 0)")


def add_sizes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--states", type=positive, metavar="N", help="after clustering")
    parser.add_argument("--gaussians", type=positive, metavar="N", help="in all states together")


def add_method(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the paper's alternatives; the first of each is the default")
    group.add_argument("--models", choices=("CD-C", "CD-SC", "CI-C", "CI-SC"), type=str.upper)
    group.add_argument("--distance", choices=("information-loss", "weighted"))
    group.add_argument("--clustering", choices=("single", "iterative"))
    group.add_argument("--mixtures", choices=("entropy", "proportional", "equal"))
    group.add_argument("--baum-welch", type=int, metavar="PASSES", help="at the end (default: 1)")
