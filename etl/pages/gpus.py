"""The site's GPUs, each with its timing files as `kbetl baseline` ranks them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from etl.baselines.judgement import Judgement
from etl.baselines.pool import Pool
from etl.baselines.ranking import best_first, is_shard
from etl.core.batch import Batch
from etl.core.modes import COMPILED, EAGER, usual_mode
from etl.pages import words
from etl.transform.gpu_names import gpu_key, other_names, short_gpu
from etl.transform.hardware import describe_card, model_of


class Gpu:
    """A GPU with its timing files, by mode and then best first."""

    def __init__(self, names: list[str], by_mode: list[list[Judgement]]) -> None:
        self.names = names
        """How the timing files spell it."""
        self.name = names[0]
        self.model = model_of(self.name)
        self.description = describe_card(self.name)
        self.other_names = other_names(self.name)
        self.namesakes: list[Gpu] = []
        self.judged = [each for files in by_mode for each in files]
        ranked = [each for files in by_mode for each in best_first(files)]
        files = [each.file for each in ranked]
        self.shards = [each for each in ranked if is_shard(each.file, files)]
        self.candidates = [each for each in ranked if not is_shard(each.file, files)]
        self.best_by_mode: dict[str, Judgement] = {}
        """The baseline to use in each mode that has one."""
        for candidate in self.candidates:
            if candidate.serves:
                self.best_by_mode.setdefault(candidate.file.mode, candidate)
        self.best = self.best_by_mode.get(EAGER)
        """The eager baseline to use."""
        self.best_compiled = self.best_by_mode.get(COMPILED)
        """The baseline to use against torch.compile's default."""


def group_gpus(pool: Pool, batches: Sequence[Batch], names: Iterable[str]) -> list[Gpu]:
    """Rank some batches for each GPU of these names, in the order of the alphabet."""
    modes = sorted({usual_mode(batch.mode) for batch in batches}, key=words.mode_order)
    spellings_by_key = defaultdict(list)
    for name in sorted(names):
        spellings_by_key[gpu_key(name)].append(name)
    gpus = []
    for spellings in spellings_by_key.values():
        gpus.append(Gpu(spellings, [pool.judge_all(spellings[0], mode) for mode in modes]))
    gpus.sort(key=lambda gpu: short_gpu(gpu.name).casefold())
    for gpu in gpus:
        if gpu.model:
            gpu.namesakes = [each for each in gpus if each.model == gpu.model and each is not gpu]
    return gpus
