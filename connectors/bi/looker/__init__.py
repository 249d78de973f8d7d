"""Looker: LookML from files, and saved content from its API.

1. `syntax`, `project` and `merging`: the files, and each view and explore as a model sees it.
2. `views`, `explores` and `dashboards`, with `liquid`, make records of them, and `reading` calls them all.
3. `removing` decides which nodes go with a cut, and `editing` takes them out of the text.
"""

from connectors.bi.looker.api import check, fetch
from connectors.bi.looker.reading import read
from connectors.bi.looker.removing import hide, remove
from connectors.bi.tool import Tool

TOOL = Tool(
    read=read,
    remove=remove,
    hide=hide,
    fetch=fetch,
    check=check,
    dataset_noun="explore",
    datasets_own_joins=True,
)
