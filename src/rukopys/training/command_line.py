"""The command that runs training in a subprocess."""

import sys
from collections.abc import Mapping


def build_train_command(options: Mapping[str, object], process_count: int = 1) -> list[str]:
    """`options` maps flags of `rukopys train`, without dashes, to values. None omits a flag."""
    launcher = []
    if process_count > 1:
        launcher = [
            "-m",
            "torch.distributed.run",
            "--standalone",
            f"--nproc-per-node={process_count}",
        ]
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    return [sys.executable, *launcher, "-m", "rukopys", "train", *flags]
