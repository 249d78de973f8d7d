"""The sums of a log, made once for each content, under the key by which the product keeps a store's."""

import pickle
from dataclasses import replace
from pathlib import Path

from usage_advisor.pipeline import summed_up, summing_facts

_known = {}


def remembering(inputs):
    paths = [Path(path) for path in inputs.options.log]
    if not paths or not all(path.is_file() for path in paths):
        return summed_up(inputs)
    options = replace(inputs.options, log=[], dbt=None, catalog=None, select=[])  # each test's are elsewhere
    key = repr((options, summing_facts(inputs))), *(hash(path.read_bytes()) for path in paths)
    if key not in _known:
        _known[key] = pickle.dumps(summed_up(inputs))  # since the analysis changes it
    return pickle.loads(_known[key])
