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
    return _verify(Store(store))


def _verify(store: Store) -> Verification:
    store.require_folder()
    problems, rows = faults(store)
    if store.index_damage:
        return Verification(0, 0, problems, [], [])
    strays = store.stray_batches()
    left = store.unfinished()
    if not strays:
        left += store.stray_shared_files()
    warnings = store_notices(store, ())
    if left:
        files = count(len(left), "file or folder", "files or folders")
        warnings.append(
            f"An unfinished run left {files} outside the index. The next load cleans up."
        )
    return Verification(len(store.batches), rows, problems, sorted(left + strays), warnings)
