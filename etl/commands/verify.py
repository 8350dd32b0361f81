"""Verify: checks a store against itself, offline."""

from etl.core.text import count
from etl.results import Verification
from etl.store.notices import store_notices
from etl.store.store import Store, StorePath
from etl.store.verify import faults


def verify(path: StorePath) -> Verification:
    """List a store's faults, and what lies outside its index."""
    store = Store(path)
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
