import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer, models, pre_tokenizers

from idas.routing.encoder import store
from idas.routing.encoder.sentences import SentenceEncoder

WIDTH, HEADS, WORDS = 32, 4, [f"w{n}" for n in range(30)]
BERT = "self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"
MPNET = "attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"


def tiny_model(folder, kind):
    rng, shapes = np.random.default_rng(0), {"embeddings.LayerNorm": (WIDTH,)}
    for layer in (f"encoder.layer.{n}" for n in range(3)):
        *products, norm = (f"{layer}.attention.{p}" for p in (MPNET if kind == "mpnet" else BERT))
        shapes |= dict.fromkeys(products, (WIDTH, WIDTH))
        shapes |= dict.fromkeys((norm, f"{layer}.output.LayerNorm"), (WIDTH,))
        shapes |= {f"{layer}.intermediate.dense": (64, WIDTH), f"{layer}.output.dense": (WIDTH, 64)}
    w = {f"{name}.bias": rng.normal(0, 0.1, shape[0]) for name, shape in shapes.items()}
    w |= {f"{n}.weight": rng.normal(len(shape) == 1, 0.2, shape) for n, shape in shapes.items()}
    for name, rows in ("word", 30), ("position", 140), ("token_type", 1):
        w[f"embeddings.{name}_embeddings.weight"] = rng.normal(size=(rows, WIDTH))
    w["encoder.relative_attention_bias.weight"] = rng.normal(0, 2, (32, HEADS))
    folder.mkdir(parents=True)
    save_file({name: own.astype("f") for name, own in w.items()}, folder / "model.safetensors")
    config = {"model_type": kind, "num_attention_heads": HEADS, "layer_norm_eps": 1e-5}
    (folder / "config.json").write_text(json.dumps(config | {"pad_token_id": 1}))
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return w


def bucket(ahead):
    far = min(15, 8 + int(2 * np.log2(max(abs(ahead), 1) / 8)))
    return 16 * (ahead > 0) + (abs(ahead) if abs(ahead) < 8 else far)


def slow_means(w, kind, tokens):
    def linear(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    places = np.arange(len(tokens))
    x = w["embeddings.word_embeddings.weight"][tokens]
    x = x + w["embeddings.position_embeddings.weight"][places + 2 * (kind != "bert")]
    x = x + w["embeddings.token_type_embeddings.weight"] * (kind != "mpnet")
    x = norm(x, "embeddings.LayerNorm")
    buckets = [[bucket(j - i) for j in places] for i in places]
    bias = w["encoder.relative_attention_bias.weight"][buckets] * (kind == "mpnet")
    for layer in (f"encoder.layer.{n}" for n in range(3)):
        names = [f"{layer}.attention.{p}" for p in (MPNET if kind == "mpnet" else BERT)]
        q, k, v = (linear(x, name).reshape(len(x), HEADS, -1) for name in names[:3])
        shares = softmax(np.einsum("ihd,jhd->ijh", q, k) / np.sqrt(WIDTH / HEADS) + bias, axis=1)
        mixed = np.einsum("ijh,jhd->ihd", shares, v).reshape(len(x), -1)
        x = norm(x + linear(mixed, names[3]), names[4])
        y = linear(x, f"{layer}.intermediate.dense")
        y = linear(y * (1 + erf(y / np.sqrt(2))) / 2, f"{layer}.output.dense")
        x = norm(x + y, f"{layer}.output.LayerNorm")
        yield x.mean(axis=0)


@pytest.fixture
def choice(tmp_path, monkeypatch):
    monkeypatch.setenv(store.FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setattr(store, "cache_folder", lambda: tmp_path)
    return store.EncoderChoice("some/model", "main", (1, 3))


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "mpnet"])
def test_the_graph_computes_what_the_model_does_whatever_the_batch(kind, choice, tmp_path):
    weights, rng = tiny_model(tmp_path / "some" / "model", kind), np.random.default_rng(1)
    encoder = SentenceEncoder(store.prepared(choice))
    sentences = [rng.integers(30, size=length) for length in (3, 40, 3, 3, 200)]
    texts = [" ".join(WORDS[n] for n in tokens) for tokens in sentences]
    for tokens, text, means in zip(sentences, texts, encoder(texts, jobs=2), strict=True):
        first, _, third = slow_means(weights, kind, tokens[: store.MOST_TOKENS])
        assert means == pytest.approx(np.array([first, third]), abs=0.12)
        assert np.array_equal(encoder([text])[0], means)


def test_a_missing_or_damaged_copy_is_named(choice, tmp_path):
    with pytest.raises(OSError, match=r"has no config\.json"):
        store.prepared(choice)
    tiny_model(tmp_path / "some" / "model", "bert")
    (tmp_path / "some" / "model" / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(OSError, match="is damaged"):
        store.prepared(choice)
