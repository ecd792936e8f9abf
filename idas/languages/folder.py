"""Writes a language's folder, in the form of those in `lexicon/data`."""

import gzip
import random
import re
import string
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from idas.languages.dictionary import Dictionary, key
from idas.languages.prompt_file import PromptFile
from idas.recognition.versions import new_version
from lexicon.folders import DATA, own_languages
from lexicon.language import PAUSE
from lexicon.letter_to_sound import load_model
from lexicon.training import train_letter_to_sound

_DICTIONARY, _LETTER_TO_SOUND = "dictionary.dict.gz", "letter_to_sound.npz"
_TAUGHT = 60_000  # Words that the letter-to-sound model learns from.
_NO_CUSTOMS: dict[str, Any] = {
    "surnames": 1,
    **{
        name: []
        for name in (
            "particles", "articles", "titles", "name_suffixes", "legal_forms", "small_words",
            "second_given_names",
        )
    },
    "in_full": {},
    "nicknames": {},
}  # fmt: skip


def _letters(dictionary: Dictionary, prompts: PromptFile, folder: Path) -> dict[str, list[str]]:
    def said(word: str) -> str:
        guess = load_model(folder / _LETTER_TO_SOUND).predict
        return (dictionary.transcriptions(word) or guess([word])[0])[0]

    names, letters = {key(letter): own for letter, own in prompts.letters.items()}, {}
    for letter in string.ascii_uppercase:
        spoken = [re.findall("[A-Z]+", key(name)) for name in names.get(letter, ())]
        own = [PAUSE.join(map(said, words)) for words in spoken] or dictionary.transcriptions(
            letter
        )
        letters[letter] = [name for name in own if name.strip()]
        if not letters[letter]:
            raise ValueError(f"the letter {letter} has no name: give one under [letters]")
    return letters


def add_language(code: str, name: str, dictionary: Dictionary, prompts: PromptFile) -> Path:
    """One that is there already is replaced, but for its `names.toml`, which a site may edit."""
    if not re.fullmatch("[a-z]{2,3}(_[a-z0-9]{2,8})?", code):
        raise ValueError(f"{code!r} is not a language code, such as it or fr_ca")
    if (DATA / code).exists():
        raise ValueError(f"{code} ships with idas: choose another code, such as {code}_own")
    words = random.Random(0).sample(every := list(dictionary.readings), min(_TAUGHT, len(every)))
    with new_version(own_languages() / code, ()) as folder:
        (folder / _DICTIONARY).write_bytes(gzip.compress(dictionary.text().encode(), mtime=0))
        taught = {word: dictionary.transcriptions(word)[0] for word in words}
        train_letter_to_sound(taught, folder / _LETTER_TO_SOUND)
        said = msgspec.to_builtins(prompts)
        files = {
            "language": {
                "name": name,
                "phones": "".join(dictionary.phones.values()),
                "dictionary": _DICTIONARY,
                "letter_to_sound": _LETTER_TO_SOUND,
                "dictionary_phones": dictionary.phones,
                "letters": _letters(dictionary, prompts, folder),
            },
            "phrases": said["phrases"],
            "prompts": {
                table: said[table] for table in ("prompts", "commands", "answers", "defaults")
            },
        }
        if not (folder / "names.toml").exists():
            files["names"] = _NO_CUSTOMS
        for file, content in files.items():
            (folder / f"{file}.toml").write_text(tomli_w.dumps(content), "utf-8")
    return own_languages() / code
