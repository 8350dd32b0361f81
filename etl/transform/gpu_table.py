"""Reads gpus.tsv, which has each known card's names and nominal figures, and their source."""

import csv
from functools import cache
from typing import NamedTuple

from etl.core.packaged import packaged


class Card(NamedTuple):
    """One line of gpus.tsv."""

    model: str
    """The name without its maker or brand, as `A100`. Environment digests depend on it."""
    variant: str
    """What follows the model in the card's name, as `SXM4-40GB`."""
    other_variants: bool
    """Whether an unlisted variant is still this model. An RTX 4070 Ti is no RTX 4070."""
    vendor: str
    architecture: str
    gigabytes_per_second: int
    cache_mib: int
    fp32_tflops: float | None
    """The peak without tensor cores, where it is known."""
    twin: str
    """The name under which the same chip is sold too, if it is."""
    other_names: list[str]
    memory: str
    """What people may add to its name, as `24GB`. Empty if the name fits several sizes."""
    description: str
    """What tells it from its namesakes, if it has any."""

    @property
    def name(self) -> str:
        """The model with its variant, as PyTorch writes that."""
        separator = "-" if "-" in self.variant and " " not in self.variant else " "
        return separator.join(filter(None, [self.model, self.variant]))


@cache
def cards_by_model() -> dict[str, list[Card]]:
    """Read gpus.tsv, and group its cards by their model."""
    lines = packaged("transform/gpus.tsv").read_text(encoding="utf-8").splitlines()
    models: dict[str, list[Card]] = {}
    for line in csv.DictReader(lines, delimiter="\t"):
        card = Card(
            model=line["model"],
            variant=line["variant"],
            other_variants=line["other_variants"] == "yes",
            vendor=line["vendor"],
            architecture=line["architecture"],
            gigabytes_per_second=int(line["gigabytes_per_second"]),
            cache_mib=int(line["cache_mib"]),
            fp32_tflops=float(line["fp32_tflops"]) if line["fp32_tflops"] else None,
            twin=line["twin"],
            other_names=line["other_names"].split(", ") if line["other_names"] else [],
            memory=line["memory"],
            description=line["description"],
        )
        models.setdefault(card.model, []).append(card)
    return models


def all_cards() -> list[Card]:
    """List every line of the table."""
    return [card for model in cards_by_model().values() for card in model]
