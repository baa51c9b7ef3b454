"""Time and the controller's peak memory, at the real size and at ten times that."""

import tempfile
from pathlib import Path

from msgspec.structs import replace
from timing import seconds_and_megabytes, warm_torch

from errmatrix.results.storage.files import write_results
from errmatrix.results.storage.loading import load_results

CONVOLUTION = "import torch\ntorch.conv2d(torch.randn(1, 2, 5, 5), torch.randn(3, 2, 2, 2))\n"
TRACEBACK = "Traceback (most recent call last):\nIndexError: index out of range in self\n"


def show(label: str, *arguments: object, runs: int = 3) -> None:
    seconds, megabytes = seconds_and_megabytes(*arguments, runs=runs)
    print(f"{label:24}{seconds:7.2f} s {megabytes:6.0f} MB")


def measure(folder: Path, times: int) -> None:
    for side, version in (("old", "2.9.1"), ("new", "2.16.0")):
        [results] = load_results([f"published:torch-{version}"])
        rows = [replace(row, repro=f"{row.repro}-{number}") for number in range(times) for row in results.results]
        write_results(folder / f"{side}.json", replace(results, results=rows))
    show(f"check x{times}", "check", folder / "old.json", folder / "new.json", runs=1)

    with (folder / "train.log").open("w") as log:
        step = 0
        while log.tell() < times * 10**7:
            log.writelines(
                f"epoch 3 step {step + line} loss 0.{step + line} MeanSquaredError 1.{line} lr 1e-4\n"
                for line in range(1000)
            )
            step += 1000
        log.write(TRACEBACK)
    show(f"explain, {times * 10} MB", "explain", folder / "train.log", runs=1)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "paste.txt").write_text(TRACEBACK)
        show("explain, a paste", "explain", Path(name, "paste.txt"))
        show("show", "show", "take-along-dim/past-end")
        show("show, a derived case", "show", "cummax/dim-past-end")
        show("list", "list")
        show("record", "record", "--python", warm_torch(), "--out", name, runs=1)
        show("check, in one step", "check", "published:torch-2.16", "--python", warm_torch(), runs=1)
        Path(name, "call.py").write_text(CONVOLUTION)
        show("probe, conv2d", "probe", Path(name, "call.py"), "--python", warm_torch())
        for times in (1, 10):
            measure(Path(name, str(times)), times)


if __name__ == "__main__":
    main()
