import threading
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from mc_latent.data import sample_stories
from mc_latent.features import extractor as extractor_module
from mc_latent.features.cache import Cache
from mc_latent.features.extractor import Extractor, chunks
from mc_latent.features.paper import LEXICAL, NODE
from mc_latent.features.structures import word_tree
from mc_latent.features.table import Feature, Table
from mc_latent.text.vectors import SpacyVectors, TensorVectors

EXAMPLES = sample_stories("dev")[:4]
INPUTS = [LEXICAL, word_tree("a")]


@dataclass
class Counting:
    inner: object
    identity: str = "counting"
    texts: list = field(default_factory=list)

    def parse(self, texts, **options):
        self.texts += texts
        return self.inner.parse(texts, **options)


@pytest.fixture
def parser(annotator):
    return Counting(annotator)


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path)


def encode(parser, cache, inputs=INPUTS, vectors=None, examples=EXAMPLES):
    return Extractor(parser, vectors or SpacyVectors(), inputs).encode(examples, cache)


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_equal(vars(ours), vars(theirs))


def test_a_warm_cache_gives_the_same_arrays_with_no_parsing(parser, cache):
    expected = encode(parser, None)
    assert_same(encode(parser, cache), expected)
    parser.texts.clear()
    assert_same(encode(parser, cache), expected)
    encode(parser, cache, [NODE])
    assert not parser.texts


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-1] + b"\xfe"])
def test_damaged_entries_are_rebuilt(parser, cache, damage):
    expected = encode(parser, cache)
    for path in cache.folder.glob("*.entry"):
        path.write_bytes(damage(path.read_bytes()))
    parser.texts.clear()
    assert_same(encode(parser, cache), expected)
    assert parser.texts


def test_another_parser_or_text_never_meets_a_stale_entry(parser, cache):
    encode(parser, cache)
    other = replace(parser, identity="another", texts=[])
    encode(other, cache)
    assert other.texts
    edited = [replace(each, passage=each.passage + " Nobody knew.") for each in EXAMPLES]
    assert_same(encode(parser, cache, examples=edited), encode(parser, None, examples=edited))


def test_other_vectors_never_meet_a_stale_entry(parser, cache):
    before = encode(parser, cache)[0].features["η"]
    after = encode(parser, cache, vectors=TensorVectors(np.eye(1), ["zzz"]))[0].features["η"]
    assert before[:, 1].all()
    assert not after[:, 1].any()


def test_changed_feature_code_never_meets_a_stale_entry(parser, cache, monkeypatch):
    encode(parser, cache)
    entries = len(cache.sizes())
    monkeypatch.setattr(extractor_module, "source_digest", lambda *packages: "edited")
    encode(parser, cache)
    assert len(cache.sizes()) == 2 * entries


def test_a_users_own_feature_is_cached_until_it_changes(parser, cache):
    def own(compute, version=""):
        table = Table("own", "option", (Feature("f", "g", compute),), version)
        return encode(parser, cache, [table])[0].features["own"].item()

    def noise(_):
        return np.random.default_rng().random(1)

    assert own(noise) == own(noise) != own(noise, version="2")
    assert [own(lambda _, v=value: np.full(1, v)) for value in (1, 2)] == [1, 2]
    assert [own(lambda _: np.full(1, 3)), own(lambda _: np.full(1, 4))] == [3, 4]
    lock = threading.Lock()  # It hides what the function holds, so nothing is stored.
    assert own(lambda _: lock and noise(_)) != own(lambda _: lock and noise(_))


def test_the_least_recently_used_entries_go_past_the_bound(tmp_path):
    cache = Cache(tmp_path, max_bytes=2500)
    for key in "abc":
        with cache.writing():
            cache.get("a")
            cache.put(key, bytes(1000))
    assert [key for key in "abc" if cache.get(key)] == ["a", "c"]
    cache.clear()
    assert cache.sizes() == []


def test_chunks_keep_order_and_stay_bounded():
    examples = [*sample_stories("train"), *[EXAMPLES[0]] * 1000]
    parts = list(chunks(iter(examples)))
    assert [example for part in parts for example in part] == examples
    assert max(map(len, parts)) <= 256
