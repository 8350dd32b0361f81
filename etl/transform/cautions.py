"""What a file's manifests will say, though it is not so or not known."""

from etl.core.modes import strip_names_from_mode
from etl.core.rows import TimingSet
from etl.core.text import some
from etl.transform import hardware


def cautions(timings: TimingSet) -> list[str]:
    """Warn of GPUs that the format describes wrongly, and of a mode that is really a name."""
    file = timings.binding.timing_file
    devices = {(row.entry.hardware, row.entry.device) for row in timings.rows}
    gpus = sorted({gpu for gpu, _ in devices if gpu})
    unknown = [gpu for gpu in gpus if hardware.profile(gpu)["architecture"] == hardware.UNKNOWN]
    foreign = {gpu or device or "" for gpu, device in devices if hardware.lacks_cuda(gpu, device)}
    on_devices = []
    if unknown:
        names = some([f"'{gpu}'" for gpu in unknown])
        on_devices.append(
            f"kbetl knows no GPU named {names}, so impossibly fast timings may go unnoticed. "
            "The records for KernelIndex give the architecture as 'unknown'."
        )
    if foreign:
        on_devices.append(
            f"CUDA events cannot time {some(sorted(foreign))}. The exported records still say "
            "that CUDA events were used, as in KernelBench's own script."
        )
    found = [" ".join(on_devices)] if on_devices else []
    meant = strip_names_from_mode(file.mode, [file.host, *gpus])
    if meant:
        found.append(
            f"The file's name gives the mode '{file.mode}', which includes the name of the host "
            f"or GPU. So these timings are not compared with other hosts' '{meant}' timings. "
            f"If the mode is '{meant}', load the file with --file and --mode {meant}."
        )
    return found
