import pandas as pd
import pytest

from mc_latent.data import read_claims
from mc_latent.data.rows.claims import Claim
from mc_latent.errors import InputError

TEXTS = ["Ada ran.", "Bo's hen sat."]
NAMED = dict(zip(("memo", "faq"), TEXTS, strict=True))


@pytest.mark.parametrize("form", ["rows", "frame", "csv", "excel", "parquet"])
@pytest.mark.parametrize(
    ("row", "sources"),
    [
        ({"Source": "[1] Ada ran."}, "[1] Ada ran."),
        ({"sources": TEXTS}, TEXTS),
        ({"documents": NAMED}, NAMED),
        ({"contexts": [{"title": "x", "text": text} for text in TEXTS]}, TEXTS),
        ({"doc 1": TEXTS[0], "doc 2": None, "doc 3": "x"}, {"doc 1": TEXTS[0], "doc 3": "x"}),
    ],
)
def test_sources_in_each_shape_and_format(tmp_path, row, sources, form):
    source = [{"id": 7, **row, "claim": "Bo ran.", "label": "contradicted"}]
    if form != "rows":
        source = pd.DataFrame(source)
    if form in ("csv", "excel", "parquet"):
        getattr(source, f"to_{form}")(source := tmp_path / "claims.xlsx")
    assert list(read_claims(source)) == [Claim(sources, "Bo ran.", "7", "contradicted")]


@pytest.mark.parametrize("claims", [["One.", "Two."], [{"claim": "One."}, {"text": "Two."}]])
def test_claims_nested_under_their_sources(claims):
    rows = [{"data": [{"id": "d", "sources": TEXTS, "claims": claims}]}]
    assert list(read_claims(rows)) == [Claim(TEXTS, "One.", "d.0"), Claim(TEXTS, "Two.", "d.1")]


def test_named_columns():
    columns = {"sources": "memo,faq", "claim": "output", "label": "ok"}
    [claim] = read_claims([NAMED | {"output": "Bo ran.", "ok": False}], columns=columns)
    assert claim == Claim(NAMED, "Bo ran.", label="False")
    with pytest.raises(InputError, match="no column or key is called 'ok'"):
        next(read_claims([NAMED | {"output": "Bo ran."}], columns=columns))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Ada ran., ", "the claim is empty"),
        (",Bo ran.", "the source is empty"),
        ("[],Bo ran.", "expected 1 to 1,000 sources, not 0"),
        ("\"['Ada ran.', '']\",Bo ran.", "source 1 is empty"),
        ("\"['Ada ran.', 'Bo s\",Bo ran.", "the sources .* look like a list"),
        ("SAME,Bo ran.", "'SAME' refers to another text"),
        ("Ada ran.," + "x" * 20_001, "the claim has 20,001 characters; the limit is 20,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_is_refused_by_its_line(tmp_path, line, message):
    (tmp_path / "claims.csv").write_text(f"source,claim\nAda ran.,Ada ran.\n{line}\n")
    with pytest.raises(InputError, match=rf"claims\.csv: line 3: {message}"):
        list(read_claims(tmp_path / "claims.csv"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"passage": "Hi.", "question": "Who?"}, "for the claim .*--column claim=NAME"),
        ({"source": "news", "document": "Hi.", "claim": "So."}, "both 'source' and 'document'"),
    ],
)
def test_doubtful_columns_are_refused(row, message):
    with pytest.raises(InputError, match=message):
        next(read_claims([row]))
