"""A timing's setup: the precision, switches, timer and software under which it was taken."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

USUAL_PRECISION = "fp32"
"""KernelBench takes it unless told otherwise."""
HALF = "fp16", "bf16"
NOT_COMPILED = "eager"
"""The `compile_backend` of a file that states a null."""
CUDA_EVENT = "cuda_event"
_WORDS = {
    "precision": "{}",
    "tf32_matmul": "TF32 {} for matrix products",
    "tf32_convolution": "TF32 {} for convolutions",
    "compile_backend": "backend {}",
    "compile_mode": "compile mode {}",
    "timing_method": "the timer {}",
    "warmup": "{} warm-up runs",
    "torch_version": "PyTorch {}",
    "cuda_version": "CUDA {}",
    "cudnn_version": "cuDNN {}",
    "driver_version": "driver {}",
}


class Setup(NamedTuple):
    """The fields have the names of a timing file's keys. None is unknown."""

    precision: str | None = None
    tf32_matmul: bool | None = None
    tf32_convolution: bool | None = None
    compile_backend: str | None = None
    compile_mode: str | None = None
    timing_method: str | None = None
    warmup: int | None = None
    torch_version: str | None = None
    cuda_version: str | None = None
    cudnn_version: str | None = None
    driver_version: str | None = None

    @property
    def conditions(self) -> "Setup":
        """What must be equal for two times to be compared. An unknown one is the default."""
        # TF32 stands in for fp32 alone, so at another precision its switches do nothing.
        is_fp32 = may_be_fp32(self.precision)
        return Setup(
            precision=self.precision or USUAL_PRECISION,
            tf32_matmul=is_fp32 and self.tf32_matmul is True,
            tf32_convolution=not is_fp32 or self.tf32_convolution is not False,
            timing_method=self.timing_method or CUDA_EVENT,
        )

    @property
    def departures(self) -> str:
        """How its conditions differ from the defaults, apart from the precision, in words."""
        usual = Setup(self.precision).conditions.words()
        return " and ".join(words for words in self.conditions.words() if words not in usual)

    def words(self) -> list[str]:
        """Word each field that is known."""
        return [
            _WORDS[name].format(("on" if value else "off") if type(value) is bool else value)
            for name, value in self.known().items()
        ]

    def known(self) -> dict[str, Any]:
        """Give the fields that are not unknown."""
        return {name: value for name, value in self._asdict().items() if value is not None}

    def filled_from(self, others: Mapping[str, Any]) -> "Setup":
        """Fill its unknown fields from keys of the same names."""
        given = {name: value for name, value in others.items() if name in self._fields}
        return Setup(**given | self.known())


UNKNOWN_SETUP = Setup()


def may_be_fp32(precision: str | None) -> bool:
    """Tell whether a run may have been in fp32."""
    return precision in (None, USUAL_PRECISION)


def common_setup(setups: Iterable[Setup]) -> Setup:
    """Sum up a file by the commonest value of each field. One unusual switch counts for all."""
    uses = Counter(setups)
    votes: dict[str, Counter[Any]] = defaultdict(Counter)
    for setup, timings in uses.items():
        for name, value in setup._asdict().items():
            # One stated precision speaks for a file. For another field, silence is a vote too.
            if value is not None or name != "precision":
                votes[name][value] += timings
    fields = {name: counted.most_common(1)[0][0] for name, counted in votes.items()}
    if any(setup.tf32_matmul for setup in uses):
        fields["tf32_matmul"] = True
    if any(setup.tf32_convolution is False for setup in uses):
        fields["tf32_convolution"] = False
    return Setup(**fields)
