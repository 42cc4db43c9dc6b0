"""Check another system's answers against what it retrieved, and rank them. All are model-written.

python examples/rerank_answers.py
"""

from mc_latent import load

RETRIEVED = {
    "timetable": "The night ferry leaves at ten and docks at six. It does not sail on Sundays.",
    "fares": "A cabin costs 80 euros, and a seat 35. Bicycles travel free.",
}
ANSWERS = [
    "The night ferry sails every day, and a cabin costs 35 euros.",
    "The night ferry leaves at ten. A cabin costs 80 euros, with breakfast included.",
    "The night ferry leaves at ten. It does not run on Sundays. A cabin costs 80 euros.",
]

if __name__ == "__main__":
    reader = load("grounded")
    verdicts = [reader.check(RETRIEVED, answer) for answer in ANSWERS]
    for verdict in sorted(verdicts, key=lambda each: -each.probability):
        print(f"{verdict.probability:4.0%}  {verdict.label:<12}  {verdict.text}")
        for span in verdict.unsupported:
            print(f"{'':20}no support for: {span.text}")
