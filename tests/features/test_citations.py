import pytest

from mc_latent import load
from mc_latent.features.citations import cited_sentences

STORY = "Ann saw a heron.\n\nBo saw a fox.\n\nCy saw a seal. It dived.\n\nDi saw an otter."
ANIMALS = ["a heron", "a fox", "a seal", "an otter"]


@pytest.mark.parametrize(
    ("question", "sentences"),
    [
        ("What is Paragraph 3 about?", [2, 3]),
        ("In paragraph two, 3 animals are", [1]),
        ("According to the 2nd paragraph, who came?", [1]),
        ("What does the last paragraph say?", [4]),
        ("And the second-to-last paragraph?", [2, 3]),
        ("From the first two paragraphs we learn", [0, 1]),
        ("From the last two paragraphs we learn", [2, 3, 4]),
        ("The first and the fourth paragraphs tell of", [0, 4]),
        ("Paragraphs 2-4 tell of", [1, 2, 3, 4]),
        ("Para.1 tells of", [0]),
        ("What does paragraph 9 say?", []),
        ("What does paragraph 2.1 say?", []),
        ("What might come after the last paragraph?", []),
        ("What is this paragraph about?", []),
    ],
)
def test_citations(annotator, question, sentences):
    assert cited_sentences(question, annotator.parse([STORY])[0]) == sentences


@pytest.mark.parametrize(
    ("passage", "sentences"),
    [
        ("Ann ran. She fell.Bo swam. He dived.“Cy sang.” Di left.", [2, 3]),
        ("Ann ran. She fell.Bo swam. He dived. Cy sang.", []),
        ("Ann ran.She fell.Bo swam.He dived.Cy sang.", []),
        ("Ann ran. She uses Node.js and ASP.NET. He dived. Cy has a Ph.D. now.", []),
    ],
)
def test_deleted_line_breaks_still_part_paragraphs(annotator, passage, sentences):
    assert cited_sentences("What is paragraph 2 about?", annotator.parse([passage])[0]) == sentences


@pytest.mark.parametrize("name", ["paper", "smith", "structured"])
def test_a_cited_paragraph_answers(name):
    reader = load(name)
    for number, animal in enumerate(ANIMALS, 1):
        found = reader.answer(STORY, f"What was seen in paragraph {number}?", ANIMALS)
        assert found.answer == animal
        assert all(each.text in STORY.split("\n\n")[number - 1] for each in found.evidence)


def test_word_matchers_read_headings(structured):
    rules = "\n- Dogs must be on a lead\n- Fires are banned\n- Music stops early\n- The fee is "
    text = f"## North camp{rules}$12\n## South camp{rules}$30"
    for camp, fee in (("north", "$12"), ("south", "$30")):
        question = f"What is the fee at the {camp} camp?"
        assert structured.answer(text, question, ["$12", "$30"]).answer == fee


def test_markup_in_questions_and_options_changes_no_score(structured):
    texts = ["Ann bought figs and limes.", "What did Ann buy?", "figs", "limes", "Both A and B"]
    plain, marked = (
        structured.answer(passage, question, options)
        for passage, question, *options in (texts, [f"<p>{text}</p>" for text in texts])
    )
    assert (marked.answer, marked.scores) == ("<p>Both A and B</p>", plain.scores)
