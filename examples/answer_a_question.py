"""Answer a question about a new, model-written story with the shipped model."""

from mc_latent import load

PASSAGE = (
    "Nora woke early on Saturday and ran to the pond. She hoped to see the ducks, but they had "
    "flown south. A heron stood in the reeds instead. Nora drew it with her green pencil. "
    "Later she gave the drawing to her grandfather, who hung it in the kitchen."
)
QUESTION = "What did Nora draw?"
OPTIONS = ["the ducks", "a heron", "her grandfather", "the kitchen"]

if __name__ == "__main__":
    prediction = load().answer(PASSAGE, QUESTION, OPTIONS)
    print(f"\n{PASSAGE}\n\n{QUESTION}")
    print(f"{prediction.answer} ({prediction.probabilities[prediction.index]:.0%}), supported by:")
    for sentence in prediction.evidence:
        print(f"  {sentence.text}")
