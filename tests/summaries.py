"""The summary of a log, made once for each content and each set of settings."""

import pickle
from pathlib import Path

from usage_advisor.pipeline import _summed_up

_known = {}


def remembering(inputs):
    options, paths = inputs.options, [Path(path) for path in inputs.options.log]
    if not paths or not all(path.is_file() for path in paths):
        return _summed_up(inputs)
    settings = (
        inputs.project.adapter,
        inputs.config,
        inputs.names(),
        options.dialect,
        options.days,
        options.as_of,
    )
    key = repr(settings), *(hash(path.read_bytes()) for path in paths)
    if key not in _known:
        _known[key] = pickle.dumps(_summed_up(inputs))  # since the analysis changes it
    return pickle.loads(_known[key])
