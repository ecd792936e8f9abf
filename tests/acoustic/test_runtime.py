import numpy as np
import onnx
import pytest

from acoustic.runtime import converted, session
from acoustic.whisper.onnx_graph import Builder

MATRIX = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)


@pytest.mark.parametrize("damaged", ["", "net.weights", "net.onnx", "checksums.json"])
def test_a_model_is_converted_again_only_if_a_bit_has_changed(tmp_path, damaged):
    made = []

    def convert(out):
        b = Builder(None)
        b.output("y", b.product(b.level(b.input("x")), MATRIX))
        onnx.save(b.model, out / "net.onnx")
        made.append(out)

    folder = converted(tmp_path / "model", convert)
    if damaged:
        data = bytearray((folder / damaged).read_bytes())
        data[len(data) // 2] ^= 1
        (folder / damaged).write_bytes(data)
    net = session(converted(folder, convert) / "net.onnx")
    assert len(made) == 1 + bool(damaged)
    assert np.allclose(net.run(None, {"x": np.eye(64, dtype="f")})[0], MATRIX.T, atol=0.05)
