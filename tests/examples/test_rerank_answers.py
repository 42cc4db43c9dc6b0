import runpy
from pathlib import Path

import pytest

PROGRAM = Path(__file__).parents[2] / "examples" / "rerank_answers.py"


@pytest.mark.slow
@pytest.mark.usefixtures("grounded")
def test_the_true_answer_ranks_first(capsys):
    runpy.run_path(str(PROGRAM), run_name="__main__")
    first = capsys.readouterr().out.splitlines()[0]
    assert first.endswith("leaves at ten. It does not run on Sundays. A cabin costs 80 euros.")
