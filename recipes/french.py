"""The inputs for adding French, from Debian: `python -m recipes.french OUT [--root DIR]`.

It needs espeak-ng, wfrench, asterisk-core-sounds-fr-wav, klettres-data and
tuxpaint-stamps-default. Training hears the Asterisk prompts and KLettres. The trials are Tux
Paint's stamps whose name is an article and a noun, in another voice.
"""

import argparse
import csv
import gzip
import random
import re
import string
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

PROMPTS = Path(__file__).with_suffix(".toml")
_WORDS, _LIST = 20_000, 10_000
Row = tuple[Path, str, str]


def speech(share: Path) -> Iterator[Row]:
    texts = gzip.decompress(
        (share / "doc/asterisk-core-sounds-fr/core-sounds-fr.txt.gz").read_bytes()
    )
    for name, text in re.findall(r"^([\w/-]+): (.+)", texts.decode(), re.MULTILINE):
        yield (
            share / f"asterisk/sounds/fr_CA_f_June/{name}.wav",
            "june",
            re.sub(r"\[.*?\]|\(.*?\)", "", text),
        )
    for sound in ElementTree.parse(share / "klettres/fr/sounds.xml").iter("sound"):
        yield share / "klettres" / sound.attrib["file"], "klettres", sound.attrib["name"]


def stamps(share: Path) -> Iterator[Row]:
    for path in sorted((share / "tuxpaint/stamps").rglob("*_desc_fr.ogg")):
        described = path.with_name(path.name.replace("_desc_fr.ogg", ".txt"))
        text = described.read_text("utf-8") if described.exists() else ""
        if found := re.search(r"^fr\.utf8=(Une? \w+)\.$", text, re.MULTILINE):
            yield path, "tuxpaint", found[1].lower()


def dictionary(words: list[str]) -> Iterator[str]:
    command = ["espeak-ng", "-q", "-v", "fr", "--ipa", "--sep= "]
    said = subprocess.run(
        command, input="\n".join(words), capture_output=True, text=True, check=True
    )
    for word, phones in zip(words, said.stdout.splitlines(), strict=True):
        if "(" not in phones:  # It reads some words as English, and says so.
            yield f"{word}\t{' '.join(re.sub('[-ː]', '', phones).split())}\n"


def build(out: Path, root: Path) -> None:
    share = root.resolve() / "usr/share"
    tables = {
        out / "manifest.csv": [("path", "speaker", "text"), *speech(share)],
        out / "trials/trials.csv": [("path", "speaker", "answer"), *stamps(share)],
    }
    (out / "trials").mkdir(parents=True, exist_ok=True)
    for path, rows in tables.items():
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    said, answers = ([text for _, _, text in rows[1:]] for rows in tables.values())
    rng = random.Random(0)
    common = rng.sample(
        [w for w in (share / "dict/french").read_text("utf-8").split() if w.isalpha()], _WORDS
    )
    fillers = (f"{rng.choice(['un', 'une'])} {word}" for word in common)
    (out / "trials/names.txt").write_text(
        "\n".join(list(dict.fromkeys([*answers, *fillers]))[:_LIST]), "utf-8"
    )
    texts = " ".join(
        [*said, *string.ascii_lowercase, str(tomllib.loads(PROMPTS.read_text("utf-8")))]
    )
    words = {*common, *re.findall(r"[^\W\d_]+(?:'[^\W\d_]+)*", texts.lower())}
    (out / "dictionary.txt").write_text("".join(dictionary(sorted(words))), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--root", type=Path, default=Path("/"), help="where the packages are unpacked"
    )
    build(**vars(parser.parse_args()))
