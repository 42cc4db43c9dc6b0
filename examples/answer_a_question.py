"""Answer a question about a new, model-written story, and draw the reasons.

python examples/answer_a_question.py [MODEL]
"""

import argparse
from pathlib import Path

from mc_latent import load

PASSAGE = (
    "Nora woke early on Saturday and ran to the pond. She hoped to see the ducks, but they had "
    "flown south. A heron stood in the reeds instead. Nora drew the heron with her green pencil. "
    "Later she gave the drawing to her grandfather, who hung it in the kitchen."
)
QUESTION = "What did Nora draw with her pencil?"
OPTIONS = ["the ducks", "the heron", "her grandfather", "the kitchen"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="paper", help="a name, or a run's folder")
    model = parser.parse_args().model
    prediction = load(model).answer(PASSAGE, QUESTION, OPTIONS)
    print(f"\n{PASSAGE}\n\n{QUESTION}")
    print(f"{prediction.answer} ({prediction.probabilities[prediction.index]:.0%}), supported by:")
    for sentence in prediction.evidence:
        print(f"  {sentence.text}")
    picture = Path(model if Path(model).is_dir() else "outputs") / "answer.html"
    picture.parent.mkdir(exist_ok=True)
    prediction.to_html(picture)
    print(f"\nThe picture is in {picture}")
