import pytest
import soundfile

from idas import demo
from idas.languages.dictionary import read_dictionary
from idas.languages.prompt_file import read_prompt_file, template
from idas.recognition.lists import read_names
from idas.voice.speech import Speech
from idas.voice.voice import Voice, choose_synthesiser
from lexicon.language import load_language
from lexicon.pronunciation import known_words, pronounce
from lexicon.text import words
from recipes.french import PROMPTS

FILLER = "".join(f"{a}{b}a {a} {b} a\n" for a in "bdfgklmnprstvxz" for b in "bdfgklmnprstvxz")


@pytest.mark.parametrize(
    "line",
    [
        "Città\tt͡ʃ i t t ˈa",
        "CITTÀ(2)  t͡ʃ i0 t t a1 # A comment",
        "città\t0.99\t0.2\tt͡ʃ i t t ˈ a",
        "città;t͡ʃ i t t a1",
    ],
)
def test_dictionaries_as_tools_write_them(write, line):
    dictionary = read_dictionary(write(f";;; A title\n{FILLER}\r\n{line}\r\n", "words.txt"))
    assert dictionary.transcriptions("città") == [dictionary.phones["t͡ʃ"] + "ittˈa"]


def test_phones_without_spaces_are_refused(write):
    joined = "".join(f"{word} {word}\n" for word in FILLER.split()[::4])
    with pytest.raises(ValueError, match="separated by spaces"):
        read_dictionary(write(joined, "words.txt"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\ngreeting =", "\nhello =", "lacks greeting"),
        ("Was that {name}?", "Was it {nom}?", "'offer' needs just"),
    ],
)
def test_a_bad_prompt_file_names_its_cause(write, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        read_prompt_file(write(template().replace(old, new), "prompts.toml"))


def test_a_language_is_added_trained_and_called(corpus, run, write, tmp_path, monkeypatch, torch):
    """Its speech is Spanish and its prompts are French, under a code that nothing knows."""
    monkeypatch.setenv("IDAS_LANGUAGES", str(tmp_path / "languages"))
    spanish, names = load_language("es"), list(read_names(demo.FOLDER / "es" / "surnames.csv"))
    known = [*names, *known_words(spanish)[::150], *"ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
    readings = zip(known, pronounce(known, spanish), strict=True)
    dictionary = write(
        "".join(f"{word}\t{' '.join(own[0])}\n" for word, own in readings), "words.txt"
    )
    shared = corpus, "--work", tmp_path, "--jobs=1"
    assert (
        run(
            "language",
            "add",
            "qq",
            *shared,
            "--dictionary",
            dictionary,
            "--prompts",
            PROMPTS,
            json_lines=False,
        )[0]
        == 0
    )
    language, model = load_language("qq"), tmp_path / "model"
    assert (pronounce(["Tapola"], language)[0][0], words("12", language)) == (
        "tapola",
        ["UN", "DEUX"],
    )
    sizes = "--excerpts=500", "--states=60", "--gaussians=150"
    assert (
        run("train", *shared, *sizes, "--language=qq", "--profile=classic", "--out", model)[0] == 0
    )

    listings = write(f"surname,phone\n{names[0]},4172\n{names[1]},5836\n")
    run("import", listings, "--db", tmp_path / "db", "--language=qq")
    voice = Voice(language, choose_synthesiser(language, "neural"))
    soundfile.write(tmp_path / "said.wav", voice.render(Speech.of(names[1])), 8000)
    call = "call", "--db", tmp_path / "db", "--surname", tmp_path / "said.wav"
    assert "no model ships" in run(*call)[2]
    _, (line,), _ = run(*call, "--model", model)
    assert line["listings"][0]["phone"] == "5836" and "Renseignements" in line["turns"][0]["prompt"]
    spelled = "recognize", "--spelled", "--language=qq", "--model", model, tmp_path / "said.wav"
    _, (line,), _ = run(*spelled, "--names", write("\n".join(names), "names.txt"))
    assert not line["accepted"]
