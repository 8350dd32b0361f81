"""Verify: checks a store against itself, offline."""

from etl.core import defaults
from etl.core.models import AnyPath
from etl.core.text import count
from etl.results import Verification
from etl.store.notices import store_notices
from etl.store.store import Store
from etl.store.verify import faults


def verify(store: AnyPath = defaults.STORE) -> Verification:
    """Check every digest, reference and stored upstream file. `problems` lists the faults."""
    opened = Store(store)
    opened.require_folder()
    problems, rows = faults(opened)
    if opened.index_damage:
        return Verification(0, 0, problems, [], [])
    strays = opened.stray_batches()
    left = opened.unfinished()
    if not strays:
        left += opened.stray_shared_files()
    warnings = store_notices(opened, ())
    if left:
        files = count(len(left), "file or folder", "files or folders")
        warnings.append(
            f"An unfinished run left {files} outside the index. The next load cleans up."
        )
    return Verification(len(opened.batches), rows, problems, sorted(left + strays), warnings)
