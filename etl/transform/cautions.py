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
        on_devices.append(f"unknown GPU, imported with architecture 'unknown': {some(unknown)}")
    if foreign:
        names = some(sorted(foreign))
        on_devices.append(f"the protocol says CUDA events, which {names} cannot have used")
    found = ["; ".join(on_devices)] if on_devices else []
    meant = strip_names_from_mode(file.mode, [file.host, *gpus])
    if meant:
        found.append(
            f"its mode '{file.mode}' holds the name of the host or GPU, so it is set against no "
            f"other host's '{meant}'; if that is what it is, load it as --file with --mode {meant}"
        )
    return found
