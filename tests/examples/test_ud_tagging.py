import pytest

from examples.ud_tagging import cross_validate


def test_only_the_tree_tells_apart_words_that_differ_in_their_head(tmp_path):
    def sentence(head, tag):
        words = [("dogs", "NOUN", 2), ("run", "VERB", 0), ("fast", tag, head)]
        rows = [
            f"{n}\t{form}\t_\t{upos}\t_\t_\t{parent}\tdep\t_\t_\n"
            for n, (form, upos, parent) in enumerate(words, 1)
        ]
        return "1-2\tdogsrun" + "\t_" * 8 + "\n" + "".join(rows) + "\n"

    path = tmp_path / "tiny.conllu"
    path.write_text((sentence(1, "ADJ") + sentence(2, "ADV")) * 10)
    assert cross_validate(path, "tree", seed=0, folds=2) == 100
    assert cross_validate(path, "chain", seed=0, folds=2) == pytest.approx(100 * 5 / 6)


def test_real_trees_help(mctest_dir):
    path = mctest_dir.parent / "ud-ewt" / "answers-dev.conllu"
    if not path.exists():
        pytest.skip("UD English-EWT is not beside MCTest")
    alone, tree = (cross_validate(path, edges, 0, epochs=2, folds=2) for edges in ("none", "tree"))
    assert tree > alone > 70
