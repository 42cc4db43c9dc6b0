import subprocess
import sys
from itertools import product

import pytest
import torch

from mc_latent import InputError, TreeCRF, draw
from mc_latent.scorers import TreeAligner
from tests.explain.test_outputs import Page

WORDS, PLACES = ["<b>dogs", "bark", "loudly"], ["NOUN", "VERB", "A long sentence, past any pill."]


def test_a_drawing_holds_the_enumerated_best_of_its_own_tree():
    torch.manual_seed(0)
    node, edge = torch.randn(2, 3, 4, 3, requires_grad=True), torch.randn(3, 3)
    heads, mask = torch.tensor([1, -1, 1, 99]), torch.tensor([1, 1, 1, 0])
    crf = TreeCRF(node, edge, heads, mask)
    totals = {
        z: (node[1, 2, range(3), z].sum() + edge[z[1], z[0]] + edge[z[1], z[2]]).item()
        for z in product(range(3), repeat=3)
    }
    drawing = draw(crf, WORDS, PLACES, index=(1, 2))
    words, arcs = drawing.support.words, drawing.support.arcs
    assert tuple(word.sentence - 1 for word in words) == max(totals, key=totals.get)
    assert sum(each.share for each in (*words, *arcs)) == pytest.approx(max(totals.values()))
    assert [(arc.head, arc.dependent) for arc in arcs] == [(1, 0), (1, 2)]
    for n, place in product(range(3), repeat=2):
        best = max(total for z, total in totals.items() if z[n] == place)
        assert words[n].max_marginals[place + 1] == pytest.approx(best, abs=1e-5)
    assert draw(crf, WORDS, PLACES, index=5) == drawing


def test_an_aligners_result_is_drawn_with_its_own_score_and_without_padding(tmp_path):
    torch.manual_seed(0)
    places, heads = torch.randn(2, 5, 8), torch.tensor([1, 1, 1, 0])
    masks = torch.arange(4) < 3, torch.arange(5) < 3
    aligned = TreeAligner(8)(places[:, [2, 0, 1, 4]], places, heads, *masks)
    drawing = draw(aligned, WORDS, PLACES, index=1)
    assert drawing.score == pytest.approx(aligned.scores[1].item())
    assert [word.sentence for word in drawing.support.words] == [3, 1, 2]
    page = Page(drawing.to_html(tmp_path / "page.html"))
    assert all(text in page.text for text in (*WORDS, *PLACES))
    assert "script" not in page.tags and "&lt;b&gt;dogs" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"words": WORDS[:2]}, "words: expected 3 texts for this tree, got 2"),
        ({"places": PLACES * 2}, "places: expected 3 texts for this tree, got 6"),
        ({"words": [WORDS, WORDS]}, "words: expected one list of texts"),
        ({"words": "abc"}, "words: expected one list of texts"),
        ({"index": 2}, r"index 2: not one tree of a batch of \[2\]"),
        ({"index": ()}, "not one tree"),
        ({"index": 1}, "no alignment; its best score is -inf"),
        ({"result": torch.zeros(3)}, "got Tensor"),
    ],
)
def test_what_cannot_be_drawn_says_why(change, message):
    node = torch.stack([torch.zeros(3, 3), torch.full((3, 3), -torch.inf)])
    crf = TreeCRF(node, None, torch.tensor([1, -1, 1]))
    with pytest.raises(InputError, match=message):
        draw(**{"result": crf, "words": WORDS, "places": PLACES, **change})


@pytest.mark.slow
def test_drawing_loads_no_parser():
    code = """import sys, torch, mc_latent
mc_latent.draw(mc_latent.TreeCRF(torch.eye(1), None, torch.tensor([-1])), ["a"], ["b"]).to_html()
assert not {"spacy", "transformers", "hydra"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", code], check=True)
