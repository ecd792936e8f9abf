"""What to train on, and how. `docs/training.md` explains each setting."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

import msgspec

from idas.tables import lines

FORMAT = 1
Count = Annotated[int, msgspec.Meta(gt=0)]
_PATHS = "corpora", "dev", "noise", "out", "work", "start_from", "encoder"


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Sizes(_Section, frozen=True):
    excerpts: Annotated[int, msgspec.Meta(gt=0, le=5_000_000)]  # A small corpus gives fewer.
    states: Annotated[int, msgspec.Meta(gt=1, le=10_000)]
    gaussians: Annotated[int, msgspec.Meta(gt=1, le=500_000)]
    codewords: Annotated[int, msgspec.Meta(gt=0, le=16_384)] = 512
    width: Annotated[int, msgspec.Meta(gt=0, le=4096)] = 384
    blocks: Annotated[int, msgspec.Meta(gt=0, le=32)] = 4
    epochs: Count = 7
    checks: Annotated[int, msgspec.Meta(gt=0, le=10_000)] = 400  # Held-out words.


class Method(_Section, frozen=True):
    """The alternatives of section 3.3 of the IDAS paper, for the models that verify."""

    models: Literal["CD-C", "CD-SC", "CI-C", "CI-SC"] = "CD-C"
    distance: Literal["information-loss", "weighted"] = "information-loss"
    clustering: Literal["single", "iterative"] = "single"
    mixtures: Literal["entropy", "proportional", "equal"] = "entropy"
    baum_welch: Annotated[int, msgspec.Meta(ge=0, le=100)] = 1  # Passes.


SIZES = {"neural": Sizes(50_000, 600, 4000), "classic": Sizes(60_000, 1200, 20_000)}


class Recipe(_Section, frozen=True):
    corpora: Annotated[tuple[Path, ...], msgspec.Meta(min_length=1)]
    language: str
    profile: Literal["neural", "classic"]
    sizes: Sizes
    method: Method = Method()
    noise: tuple[Path, ...] = ()
    line: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0  # The share through a simulated line.
    dev: tuple[Path, ...] = ()  # Corpora whose speakers are all held out.
    held_out: tuple[str, ...] | None = None  # With no `dev`, one speaker in ten by default.
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    start_from: Path | None = None  # A neural bundle, in any language, whose net is the start.
    encoder: Path | None = None
    out: Path | None = None
    work: Path | None = None  # For features and checkpoints; by default the user's cache.


def _path(kind: type, value: Any) -> Path:
    if not isinstance(value, str | Path):
        raise TypeError("Expected a path")
    return Path(value).expanduser().absolute()


def _check_keys(given: Any, kind: type[msgspec.Struct]) -> None:
    for key, value in given.items() if isinstance(given, dict) else ():
        if key not in kind.__struct_fields__:
            near = difflib.get_close_matches(key, kind.__struct_fields__, 1)
            hint = f"did you mean {near[0]!r}?" if near else ", ".join(kind.__struct_fields__)
            raise ValueError(f"there is no setting {key!r} ({hint})")
        choices = getattr(hinted := get_type_hints(kind)[key], "__args__", ())
        if choices and isinstance(choices[0], str) and value not in choices:
            raise ValueError(f"{key} is {value!r}: choose from {', '.join(choices)}")
        if key in ("sizes", "method"):
            _check_keys(value, hinted)


def _read(path: Path) -> dict[str, Any]:
    """Paths in the file are relative to it."""

    def placed(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(placed, value))
        return path.parent / Path(value).expanduser() if isinstance(value, str) else value

    given = tomllib.loads("".join(lines(path)))
    if (version := given.pop("format", FORMAT)) != FORMAT:
        raise ValueError(f"format {version} needs a newer idas")
    _check_keys(given, Recipe)
    return {key: placed(value) if key in _PATHS else value for key, value in given.items()}


def load_recipe(
    path: Path | None = None, defaults: Mapping[str, Any] | None = None, **settings: Any
) -> Recipe:
    """From a TOML file, settings that take the place of its own, or both.

    `defaults` stand in for what neither gives.
    """
    try:
        given = _read(path) if path else {}
        for key, value in settings.items():
            own = given.get(key, {})
            given[key] = own | value if isinstance(value, dict) and isinstance(own, dict) else value
        _check_keys(given, Recipe)
        usual = {"sizes": SIZES[given.setdefault("profile", "neural")], **(defaults or {})}
        if isinstance(sizes := given.get("sizes", {}), dict):
            given["sizes"] = msgspec.structs.asdict(usual["sizes"]) | sizes
        recipe = msgspec.convert(usual | given, Recipe, dec_hook=_path)
        if recipe.sizes.gaussians < recipe.sizes.states:
            raise ValueError(
                f"{recipe.sizes.gaussians} gaussians are too few for {recipe.sizes.states} states"
            )
        if recipe.start_from and recipe.profile != "neural":
            raise ValueError("start_from is for the neural profile")
    except ValueError as error:
        cause = str(error).replace("`$.", "`").removeprefix(f"{path}: ")
        raise ValueError(f"{path or 'the recipe'}: {cause}") from error
    return recipe
