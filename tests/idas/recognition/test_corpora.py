from pathlib import Path

import numpy as np
import pytest
import soundfile

from idas.recognition.corpora import read_entries
from idas.recognition.training.corpus import read_corpus

TONE = 0.3 * np.sin(np.arange(16_000) * 0.3)


@pytest.fixture
def make(tmp_path):
    def make(name, text=None, samples=TONE, encoding="utf-8", **options):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding)) if text else soundfile.write(
            path, samples, 8000, **options
        )
        return path

    return make


@pytest.fixture
def read(tmp_path):
    def read(path):
        utterances = [u for part in read_corpus([path], tmp_path).parts for u in part.utterances()]
        return [
            (u.entry.speaker, u.entry.text, len(u.pcm) / 8000, round(float(u.samples().max()), 1))
            for u in utterances
        ]

    return read


def test_kaldi_with_segments_channels_and_decoding_commands(make, read):
    make("audio/a.flac")
    make("audio/b.sph", samples=np.c_[TONE, 2 * TONE], format="NIST")
    make(
        "data/train/wav.scp",
        "a flac -c -d -s audio/a.flac |\nb /opt/sph2pipe -f wav -p -c 2 audio/b.sph |\n",
    )
    make("data/train/segments", "a1 a 0.25 1.0\r\nb1\tb 1.5 -1\r\n")
    make("data/train/utt2spk", "a1 ana\nb1 bob\n")
    folder = make("data/train/text", "a1 HELLO [noise] THERE\n\nb1 <unk> YES\n").parent
    assert read(folder) == [("ana", "HELLO THERE", 0.75, 0.3), ("bob", "YES", 0.5, 0.6)]


@pytest.mark.parametrize("command", ["touch {} |", "sox {} -t wav - speed 0.9 |"])
def test_kaldi_commands_are_never_run(make, tmp_path, command):
    make("kaldi/text", "a HELLO\n")
    with pytest.raises(ValueError, match="runs no commands"):
        list(read_entries(make("kaldi/wav.scp", "a " + command.format(tmp_path / "made"))))
    assert not (tmp_path / "made").exists()


def test_common_voice_survives_stray_quotes_and_leaves_its_test_set_alone(make, read):
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\n"
    for name in "ab":
        make(f"cv/clips/{name}.mp3")
    make("cv/test.tsv", header + "zoe\ta.mp3\t1\tNo.\t2\n")
    folder = make(
        "cv/train.tsv", header + 'ana\ta.mp3\t1\t"Hola, dijo\t2\nbob\tb.mp3\t2\tAdiós"\t2\n'
    ).parent
    assert [row[:2] for row in read(folder)] == [("ana", "Hola, dijo"), ("bob", "Adiós")]


def test_librispeech(make, read, tmp_path):
    make("LibriSpeech/dev-clean/19/198/19-198-0001.flac")
    make("LibriSpeech/dev-clean/19/198/19-198.trans.txt", "19-198-0001 NORTHANGER ABBEY\n")
    assert read(tmp_path / "LibriSpeech") == [("19", "NORTHANGER ABBEY", 2.0, 0.3)]


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_speechdat_takes_what_was_said_and_not_the_prompt(make, read, tmp_path, case):
    for item, said in (("O1", "[sta] Muñoz,\r\nEXT: Ibáñez [spk]"), ("O2", "*Pérez")):
        make("disc/" + case(f"SES0001/A10001{item}.ESA"), subtype="ALAW", format="RAW")
        label = (
            f"LHD: SAM, 5.10\r\nSRC: A10001{item}.ESA\r\nSAM: 8000\r\nQNT: A-LAW\r\nSCD: 000123\r\n"
            f"LBD:\r\nLBR: 0, 15999, , , , García\r\nLBO: 0, 8000, 15999, {said}\r\nELF:\r\n"
        )
        make("disc/" + case(f"SES0001/A10001{item}.ESO"), label, encoding="latin-1")
    assert read(tmp_path / "disc") == [
        ("000123", "Muñoz, Ibáñez", 2.0, 0.3),
        ("000123", "", 2.0, 0.3),
    ]


def test_a_manifest_as_a_spreadsheet_saves_it(make):
    (entry,) = read_entries(
        make("m.csv", "My corpus\r\n\r\nText;Path;Speaker\r\nSí, claro;a.wav;ana\r\n")
    )
    assert (Path(entry.path).name, entry.speaker, entry.text) == ("a.wav", "ana", "Sí, claro")


def test_a_folder_with_no_corpus_says_what_it_needs(tmp_path):
    with pytest.raises(ValueError, match=r"found no corpus.*wav\.scp"):
        read_entries(tmp_path)
