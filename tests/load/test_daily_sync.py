"""A store that was synced every day answers as a fresh one does."""

import os

import pytest
from support.lives import DAYS, Life
from support.world import A100, L4

import etl
from etl.baselines.pool import Pool
from etl.baselines.standing import standing
from etl.store.store import Store
from etl.store.table import Table

# LIVES=3000 makes a long run.
SEEDS = range(int(os.environ.get("LIVES", 12)))


def answers(store):
    """Each GPU's best timings, and the current measurements, among what is not withdrawn."""
    pool = Pool(Table(Store(store)))
    files = pool.stored("torch")
    best = {}
    for gpu in (A100, L4):
        for first in pool.rank(gpu, "torch")[:1]:
            if first.serves and not first.file.is_withdrawn:
                best[gpu] = [(row.path, row.mean_ns) for row in first.usable]
    current = {
        (file.batch.measurements[row.level], row.path)
        for file in files
        for row in file.rows
        if not file.is_withdrawn and standing(row, file.batch.provenance, file.today).current
    }
    standing_keys = {key for file in files if not file.is_withdrawn for key in file.measurement}
    table = etl.table(store, distinct=True).filter("current")
    exported = {each for each in table["measurement"] if each.split(":")[0] in standing_keys}
    return best, current, exported


@pytest.mark.parametrize("seed", SEEDS)
def test_a_store_synced_every_day_answers_as_a_fresh_one(seed):
    life = Life(seed)
    for _ in range(DAYS):
        life.pass_a_day()
        with life.some_out_of_reach():
            report = etl.sync(store="daily")
        assert "did not expect" not in str(report.sources), life.log
    life.mend_what_is_broken()
    for store in ("daily", "fresh"):
        report = etl.sync(store=store)
        assert report.exit_code == 0, (report.sources, life.log)
    assert answers("daily") == answers("fresh"), "\n".join(life.log)
