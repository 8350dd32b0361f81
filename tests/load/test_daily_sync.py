"""A store that was synced every day answers as a fresh one does."""

import os

import pytest
from support.lives import DAYS, Life

import etl

# LIVES=3000 makes a long run.
SEEDS = range(int(os.environ.get("LIVES", 12)))


def answers(store):
    """The recommended timings, and the measurements that hold."""
    recommended = etl.table(store).filter("recommended").select("hardware", "problem", "mean_ns")
    holding = etl.table(store, distinct=True, current=True)["measurement"]
    return sorted(recommended.rows()), sorted(holding)


def live(life):
    for _ in range(DAYS):
        life.pass_a_day()
        with life.some_out_of_reach():
            report = life.sync("daily")
        assert "did not expect" not in str(report.sources), life.log
    life.mend_what_is_broken()
    for store in ("daily", "fresh"):
        report = life.sync(store)
        assert report.exit_code == 0, (report.sources, life.log)
    assert answers("daily") == answers("fresh"), "\n".join(life.log)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_store_synced_every_day_answers_as_a_fresh_one(seed):
    live(Life(seed))


@pytest.mark.parametrize("seed", SEEDS[::6])
def test_so_does_a_store_synced_over_github(seed, github):
    live(Life(seed, github))
