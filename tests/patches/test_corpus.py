import random
from collections import Counter
from pathlib import Path

import pytest

from tests.patches.corpus_trial import candidates, load, trial

CORPUS = Path(__file__).parents[3] / "shared/corpus/dbt"


@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the real projects")
def test_no_column_of_a_real_project_is_cut_wrongly(tmp_path):
    outcomes = Counter()
    for folder in sorted(CORPUS.iterdir()):
        models = load(folder, tmp_path / folder.name)
        for node, column in random.Random(1).sample(candidates(models), 20):
            outcome = trial(models, node, column)
            assert outcome != "WRONG", f"{node.name}.{column}"
            outcomes[outcome] += 1
    assert outcomes["edited"] > 60
