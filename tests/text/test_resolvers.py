import json
import pickle

import pytest
from msgspec.structs import replace

from mc_latent.errors import InputError
from mc_latent.text.coreference import WithResolver, resolve_passage, resolve_pronouns
from mc_latent.text.document import Reference
from mc_latent.text.sources import make_annotator, spec_of
from mc_latent.text.spacy_annotator import SpacyAnnotator


class FirstWord:
    identity = "first-word/1"
    target = 0

    def resolve(self, passage):
        pronouns = [index for index, token in enumerate(passage.tokens) if token.pos == "PRON"]
        return [Reference(index, [self.target]) for index in reversed(pronouns)]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (package := tmp_path / "first-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: first\nVersion: 1\n")
    entry = f"[mc_latent.resolvers]\nfirst = {__name__}:FirstWord\n"
    (package / "entry_points.txt").write_text(entry)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize("name", [None, "rules"])
def test_the_rules_are_the_default_and_leave_no_trace_in_a_spec(name, tiny_story):
    annotator = make_annotator({"kind": "spacy", "resolver": name})
    assert annotator == SpacyAnnotator()
    assert resolve_passage(annotator, tiny_story) == resolve_pronouns(tiny_story)


def test_a_named_resolver_is_used_stored_and_told_apart(installed, tiny_story):
    spec = spec_of(make_annotator({"kind": "spacy", "resolver": "first"}))
    annotator = pickle.loads(pickle.dumps(make_annotator(json.loads(json.dumps(spec)))))
    references = resolve_passage(annotator, tiny_story).references
    assert references[0] == Reference(8, (0,))
    assert {each.referents for each in references} == {(0,)}
    none = make_annotator({"kind": "spacy", "resolver": "none"})
    assert resolve_passage(none, tiny_story).references == ()
    assert len({annotator.identity, none.identity, SpacyAnnotator().identity}) == 3


def test_references_that_are_there_are_kept(tiny_story):
    given = replace(tiny_story, references=())
    assert resolve_passage(WithResolver(SpacyAnnotator(), FirstWord()), given) is given


def test_mistakes_are_named(installed, tiny_story):
    with pytest.raises(InputError, match=r"unknown resolver 'os:system'; .*none, first"):
        make_annotator({"kind": "spacy", "resolver": "os:system"})
    annotator = WithResolver(SpacyAnnotator(), FirstWord())
    with pytest.raises(InputError, match=r"load\(\.\.\., annotator=WithResolver"):
        make_annotator(spec_of(annotator))
    annotator.resolver.target = -1
    with pytest.raises(InputError, match=r"resolver first-word/1: .* outside the passage"):
        resolve_passage(annotator, tiny_story)
