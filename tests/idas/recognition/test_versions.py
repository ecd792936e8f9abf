import shutil
from dataclasses import replace

import pytest

from idas import Recognizer
from idas.recognition.bundle import SHIPPED, Bundle
from idas.recognition.versions import KEPT, earlier_versions


@pytest.fixture
def live(tmp_path):
    return shutil.copytree(SHIPPED / "es-classic", tmp_path / "live")


def test_rolling_back_undoes_each_install_in_turn(live, run):
    bundle = Bundle.load(live)
    for version in [*range(KEPT + 2), KEPT + 1]:
        replace(bundle, training={"version": version}).install(live)
    assert len(earlier_versions(live)) == KEPT
    for version in range(KEPT, 0, -1):
        assert run("rollback", live, json_lines=False)[0] == 0
        assert Bundle.load(live).training == {"version": version}
        assert Bundle.load(live / "earlier" / "withdrawn").training == {"version": version + 1}
    assert "no earlier version" in run("rollback", live, json_lines=False)[2]


def test_a_recogniser_finds_its_successor_and_passes_over_a_damaged_one(live):
    first = Recognizer("es", model=live)
    assert first.successor() is None
    replace(first.bundle, training={"version": 2}).install(live)
    second = first.successor()
    assert second.bundle.training == {"version": 2}
    first.bundle.install(live)
    (live / "costs.npz").write_bytes(b"")
    with pytest.raises(ValueError, match=r"damaged .costs\.npz"):
        second.successor()
    assert second.successor() is None


def test_a_model_for_another_language_is_not_deployed(live, run):
    status, _, err = run("deploy", live, "--language=en", "--profile=classic", json_lines=False)
    assert (status, "has a model for es" in err, Bundle.load(live).language) == (1, True, "es")


def test_a_flipped_bit_or_another_models_file_is_noticed(live):
    shutil.copy(SHIPPED / "es-neural" / "letters.npz", live)
    with pytest.raises(ValueError, match="not all from one model"):
        Bundle.load(live)
    content = bytearray((live / "acoustic.npz").read_bytes())
    content[len(content) // 2] ^= 1
    (live / "acoustic.npz").write_bytes(content)
    with pytest.raises(ValueError, match=r"damaged .acoustic\.npz: Bad CRC"):
        Bundle.load(live)
