"""Accuracies as the two papers print them, for MC160 and then MC500."""

CORPORA = ("mc160", "mc500")
KINDS = ("one", "multiple", "all")

LI_TABLE_3 = {
    "h_g": ((82.04, 67.19, 74.58), (77.57, 62.80, 69.50)),
    "h_g + h_t": ((80.35, 72.66, 76.25), (78.68, 64.33, 70.83)),
    "h_g + h'_t": ((83.93, 62.50, 72.50), (79.04, 63.11, 70.33)),
    "h_g + h_t + h'_t": ((83.04, 65.63, 73.75), (78.31, 63.72, 70.33)),
    "h_g + h_f": ((83.82, 65.63, 74.58), (77.57, 65.55, 71.00)),
    "h_g + h_s": ((80.25, 67.97, 74.17), (76.10, 64.33, 69.67)),
    "h_g + h_t + h'_t + h_f": ((81.25, 66.41, 73.33), (76.84, 65.55, 70.67)),
    "h_g + h_t + h'_t + h_f (VOTE)": ((83.04, 67.19, 74.58), (80.88, 63.72, 71.50)),
    "h_g + h_t + h'_t + h_f + h_s": ((78.57, 67.19, 72.50), (79.41, 65.24, 71.67)),
    "h_g + h_t + h'_t + h_f + h_s (VOTE)": ((81.25, 68.75, 74.58), (80.15, 66.46, 72.67)),
}
"""Test, by `KINDS`."""

LI_TABLE_4 = {"lex": (62.5, 63.5), "cos": (66.5, 67.5), "dep": (66.0, 67.5), "others": (64.5, 65.5)}
"""MC500 dev without a feature group: without VOTE, then with it. The "all" column is not known."""

SMITH_TABLE_1 = {
    "SW+D": (69.43, 63.01),
    "Enhanced SW+D": (72.65, 63.57),
    "Enhanced + coreference": (72.65 + 2.38, 63.57 + 1.36),
    "Enhanced + negation": (72.65 + 0.75, 63.57 + 0.36),
    "Enhanced + stemming": (72.65 + 2.04, 63.57 + 0.50),
    "Final system": (75.77, 65.43),
}
"""Train+dev. The three gains sum to more than the final one, so each is read as added alone."""

SMITH_TABLE_2 = {
    "SW+D": (68.02, 59.93),
    "Final system": (72.19, 62.67),
    "SW+D + RTE": (69.27, 63.33),
    "Final system + RTE": (74.27, 65.96),
}
"""Test."""

SMITH_TABLE_3 = {
    "what": (76.98, 68.77),
    "who": (71.43, 58.44),
    "when": (80.00, 100.00),
    "how": (72.62, 50.58),
    "which": (66.67, 40.00),
    "where": (91.67, 68.97),
    "why": (72.97, 80.65),
    "whose": (None, 66.67),
    "other": (0.00, 25.00),
    "negation": (53.33, 34.48),
    "temporal": (58.82, 56.41),
    "numerical": (69.32, 48.26),
    "narrative": (81.82, 58.41),
    "quantifier": (70.00, 53.38),
    "one": (78.79, 69.12),
    "multiple": (70.31, 63.34),
}
"""The final system with RTE, on test."""
