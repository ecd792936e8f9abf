"""Spelled names and yes or no, beside Whisper-small. The parts are the profiles."""

import argparse
import random

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

from benchmarks.common import options, print_table, spaced, trial_set, whisper_hits
from idas.evaluation.figures import share
from idas.evaluation.outcomes import outcomes
from idas.evaluation.trials import TrialSet
from idas.recognition.lists import read_names
from idas.recognition.recognizer import Recognizer
from idas.recognition.vocabulary import Vocabulary
from idas.tables import read_table
from spelling.names import letters_of

SETS = (
    "en-spelled", "en-spelled-noisy", "en-spelled-accents", "en-spelled-styles-synthetic",
    "es-spelled-synthetic", "es-spelled-mistakes-synthetic", "es-spelled-styles-synthetic",
)  # fmt: skip
SPOKEN = {"en": "en-words", "es": "es-words"}


def typed(chosen: argparse.Namespace, trials: TrialSet) -> list[bool]:
    """What the caller's letters would find if typed. A tie goes to the commoner name."""
    language = trials.vocabulary.compiled.language
    keys = [letters_of(name, language) for name in trials.vocabulary.names]
    rows = read_table(chosen.work / "trials" / trials.name / "trials.csv", ("answer", "letters"))
    return [
        process.extractOne(row["letters"], keys, scorer=OSA.distance)[0]
        == letters_of(row["answer"], language)
        for _, row in rows
    ]


def row(chosen: argparse.Namespace, recognizer: Recognizer, trials: TrialSet) -> list[object]:
    language, vocabulary = recognizer.language, trials.vocabulary
    answers = [trial.answer for trial in trials.trials]
    more = list(read_names(chosen.data / "names" / language.code / "surnames.csv")) + list(
        read_names(chosen.data / "names" / language.code / "first_names.csv")
    )
    sizes = {
        1000: random.Random(0).sample(vocabulary.names, 1000),
        100_000: vocabulary.names + more,
    }
    lists = [
        Vocabulary(list(dict.fromkeys(answers + names))[:size], language.code)
        for size, names in sizes.items()
    ]
    errors, letters, hits, kept, falsely = 0, 0, [], [], []
    for trial in trials.trials:
        wanted, heard = (
            letters_of(trial.answer, language),
            recognizer.hear(trial.path) or trial.path,
        )
        result = recognizer.spell(heard, vocabulary)
        errors, letters = (
            errors + Levenshtein.distance(wanted, result.letters),
            letters + len(wanted),
        )
        aligned = (
            None
            if heard is trial.path
            else recognizer.speller(heard.observation, vocabulary.spelled, recognizer.unlisted)
        )
        second = vocabulary.names[aligned.names[0]] if aligned and len(aligned.names) else ""
        found = [
            result.letters,
            second,
            result.best,
            *(recognizer.spell(heard, other).best for other in lists),
        ]
        hits.append([letters_of(name or "", language) == wanted for name in found])
        kept += [hits[-1][2]] * result.accepted
        falsely.append(recognizer.spell(heard, vocabulary, refused=trial.answers).accepted)
    first, second, final, small, large = np.array(hits).T
    peer = (
        typed(chosen, trials)
        if "mistakes" in trials.name
        else []
        if "synthetic" in trials.name
        else whisper_hits(trials, spelled=True)
    )
    rates = 1 - errors / letters, first.mean(), second.mean()
    return [
        trials.name,
        len(hits),
        *(f"{x:.1%}" for x in rates),
        share(final),
        share(peer),
        f"{small.mean():.1%}",
        f"{large.mean():.1%}",
        f"{sum(kept)}/{len(kept)}",
        sum(falsely),
    ]


def run(chosen: argparse.Namespace, profile: str) -> None:
    recognizers = {language: Recognizer(language, profile) for language in SPOKEN}
    header = [
        profile,
        "Trials",
        "Letters",
        "Pass 1",
        "Pass 2",
        "First candidate",
        "Peer",
        "On 1,000",
        "On 100,000",
        "Right of accepted",
        "Unlisted accepted",
    ]
    print_table(
        header, [row(chosen, recognizers[name[:2]], trial_set(chosen, name)) for name in SETS]
    )
    rows = []
    for language, replies in (("en", "en-yes-no"), ("es", "es-yes-no-synthetic")):
        recognizer, words = recognizers[language], trial_set(chosen, SPOKEN[language])
        rows.append(
            [replies, share([o.right for o in outcomes(recognizer, trial_set(chosen, replies))])]
        )
        accepted = [
            recognizer.spell(t.path, words.vocabulary).accepted for t in spaced(words.trials, 60)
        ]
        rows.append([f"{words.name}, accepted as spelling", f"{sum(accepted)} of {len(accepted)}"])
    print_table([profile, "Result"], rows)


if __name__ == "__main__":
    chosen = options(__doc__)
    for part in chosen.only or ("neural", "classic"):
        run(chosen, part)
