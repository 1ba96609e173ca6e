"""Print the worker's tables in docs/accuracy.md and docs/performance.md. Needs BAZAARGHOST_FOOTAGE and Tesseract."""

import argparse
import os
import shlex
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

from benchmarks.worker.recordings import DAY_SECONDS, ENCODINGS, HALF_HOUR, write_recording
from benchmarks.worker.scoring import Outcome, Trial, clock_figures, figures, in_band, measure, run_trial

PARTS = ("accuracy", "robustness", "clock", "cost", "sparse")
ACCURACY_SEEDS, ROBUSTNESS_SEED, CLOCK_SEED, COST_SEED = range(111, 116), 211, 251, 301
FAR_AWAY = 0.08  # seconds added to each request
BANDS = (0, 0.5, 0.9, 0.99, 2)
COST_ROUNDS = 3
WITHOUT_RUNS = "--no-skip"  # such reels have a plate every 16 s among stills, whose stopped clocks rule out a fight
WORKER = [str(Path(sys.executable).with_name("sfot")), "run", "--requests-per-second", "10000"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.worker", description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the reels here, and reuse them")
    parser.add_argument("--reels", type=Path, nargs="+", help="measure accuracy on these reels instead of our own")
    parser.add_argument("--speed-reel", type=Path, help="measure cost on this reel instead of our own")
    parser.add_argument("--source-reel", type=Path, help="and on this one, without transcodes")
    parser.add_argument("--reference", type=shlex.split, help="another scanner's command; the reel's URL is added")
    parser.add_argument("--engines", nargs="+", default=["ppocr", "tesseract"])
    parser.add_argument("--faults", action="store_true", help="list each mistake on standard error")
    arguments = parser.parse_args()
    if not os.environ.get("BAZAARGHOST_FOOTAGE"):
        parser.error("set BAZAARGHOST_FOOTAGE")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments, arguments.keep or Path(scratch))
        for part in arguments.only:
            getattr(bench, part)()


class Bench:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self._arguments, self._folder = arguments, folder
        self._footage = Path(os.environ["BAZAARGHOST_FOOTAGE"])

    def accuracy(self) -> None:
        reels = self._arguments.reels or [self._reel(f"accuracy-{seed}", seed, 100) for seed in ACCURACY_SEEDS]
        flags = [] if self._arguments.reels else [WITHOUT_RUNS]
        pooled = {
            engine: [outcome for reel in reels for outcome in self._outcomes(reel, *flags, "--ocr-engine", engine)]
            for engine in self._arguments.engines
        }
        _table("engine", {engine: figures(outcomes) for engine, outcomes in pooled.items()})
        _table("wrong names by confidence", {engine: _bands(outcomes) for engine, outcomes in pooled.items()})

    def robustness(self) -> None:
        from benchmarks.worker.conditions import CONDITIONS

        results = {
            name: self._outcomes(self._reel(f"robustness-{index}", ROBUSTNESS_SEED, 40, condition=name), WITHOUT_RUNS)
            for index, name in enumerate(CONDITIONS)
        }
        _table("condition", {name: figures(outcomes) for name, outcomes in results.items()})
        everything = [outcome for outcomes in results.values() for outcome in outcomes]
        _table("wrong names by confidence", {"all conditions": _bands(everything)})

    def clock(self) -> None:
        sizes = {
            "480p and 160p": 100,
            "360p only": 40,
            "letterboxed to 75%": 20,
            "boxes covered": 12,
            "clock covered": 12,
        }
        reels = {reel.name: reel for reel in self._arguments.reels or ()} or {
            name: self._reel(f"clock-{index}", CLOCK_SEED + index, size, name, spacing=130)
            for index, (name, size) in enumerate(sizes.items())
        }
        _table("reel", {name: clock_figures(self._outcomes(reel)) for name, reel in reels.items()})

    def cost(self) -> None:
        chosen, timing = self._arguments, {"spacing": 225, "fps": 30}
        speed = chosen.speed_reel or self._reel("speed", COST_SEED, 8, "480p and 160p", **timing)
        source = chosen.source_reel or self._reel("source", COST_SEED, 4, "1080p only", **timing)
        reference = chosen.reference or [
            sys.executable,
            str(Path(__file__).with_name("reference.py")),
            str(self._footage),
        ]
        for title, reel in (("with transcodes", speed), ("without transcodes", source)):
            runs = {
                "reference": partial(run_trial, reel, reference),
                "worker": partial(run_trial, reel, WORKER),
                "worker, 80 ms a request": partial(run_trial, reel, WORKER, latency=FAR_AWAY),
                "worker, not skipping": partial(run_trial, reel, [*WORKER, "--no-skip"]),
                "worker, ranges ignored": partial(run_trial, reel, WORKER, honours_ranges=False),
            }
            rounds = [{name: run() for name, run in runs.items()} for _ in range(COST_ROUNDS)]
            by_cost = {name: sorted((each[name] for each in rounds), key=lambda t: t.cpu_seconds) for name in runs}
            trials = {name: ordered[COST_ROUNDS // 2] for name, ordered in by_cost.items()}
            long_reel = _apart(_repeat, reel, self._folder / f"long-{reel.name}")
            trials["worker, ten times as long"] = run_trial(long_reel, WORKER)
            _table(title, {name: _costs(trial, trials["reference"]) for name, trial in trials.items()})

    def sparse(self) -> None:
        """Decoding every group of pictures is so dear that it is compared on the first four minutes only."""
        from bazaarghost_dagster.demo.double import TwitchDouble
        from bazaarghost_dagster.demo.double.youtube import YouTubeChannel

        reel = self._arguments.speed_reel or self._reel("speed", COST_SEED, 8, "480p and 160p", spacing=225, fps=30)
        small, legible, recording = (write_recording(self._folder, reel, name) for name in ENCODINGS)
        with TwitchDouble() as double:
            upload = partial(double.youtube.add, "A run", channel=YouTubeChannel("ghost", "Ghost"), seconds=HALF_HOUR)
            with_small, alone = upload(file=legible.path, small_file=small.path), upload(file=legible.path)
            cases = {
                "YouTube, 480p and 240p": (f"youtu.be/{with_small.id}", legible),
                "YouTube, 480p alone": (f"youtu.be/{alone.id}", legible),
                "a 1080p60 recording": (str(recording.path), recording),
            }
            for title, (source, (path, labels)) in cases.items():
                command = [*WORKER, "--youtube-base-url", double.base_url, source]
                day = [*command, "--end", str(DAY_SECONDS)]
                first = [label for label in labels if label["start"] < DAY_SECONDS]
                whole, short, full = measure(command, labels), measure(day, first), measure([*day, "--no-skip"], first)
                rows = {
                    "half an hour": _costs(whole),
                    "four minutes": _costs(short, full),
                    "four minutes, not skipping": _costs(full),
                }
                _table(f"{title}, {path.stat().st_size / 1e6:.0f} MB", rows)

    def _reel(self, name: str, seed: int, matchups: int, condition: str = "unchanged", **timing: int) -> Path:
        return _apart(_write, self._folder / name, self._footage, seed, matchups, condition, timing)

    def _outcomes(self, reel: Path, *flags: str) -> list[Outcome]:
        outcomes = run_trial(reel, [*WORKER, *flags]).outcomes
        if self._arguments.faults:
            for outcome in outcomes:
                if not outcome.right or outcome.label["rank"] != outcome.found["rank"]:
                    print(reel.name, *flags, outcome.label, outcome.found, file=sys.stderr)
        return outcomes


def _apart(function, *arguments) -> Path:
    """Linux counts a parent's memory towards its child's peak, so this process must stay small."""
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def _write(folder: Path, footage: Path, seed: int, matchups: int, condition: str, timing: dict[str, int]) -> Path:
    from benchmarks.worker.conditions import CONDITIONS, RUN_CONDITIONS
    from benchmarks.worker.reels import Plan, write_reel

    has_runs = "spacing" in timing
    plan = Plan(
        seed, matchups, condition=(RUN_CONDITIONS if has_runs else CONDITIONS)[condition], has_runs=has_runs, **timing
    )
    return write_reel(folder, footage, plan)


def _repeat(reel: Path, folder: Path) -> Path:
    from benchmarks.worker.reels import repeat_reel

    return repeat_reel(reel, folder, 10)


def _costs(trial: Trial, reference: Trial | None = None) -> dict[str, str]:
    def ratio(cost: str) -> str:
        return (
            f" ({getattr(reference, cost) / getattr(trial, cost):.1f}x)" if reference and getattr(trial, cost) else ""
        )

    return {
        "CPU s": f"{trial.cpu_seconds:.1f}{ratio('cpu_seconds')}",
        "MB fetched": f"{trial.fetched_mb:.0f}{ratio('fetched_mb')}",
        "wall s": f"{trial.wall_seconds:.1f}",
        "peak MB": f"{trial.peak_mb:.0f}",
        "recall": figures(trial.outcomes)["recall"],
        "winner": clock_figures(trial.outcomes)["winner"],
    }


def _bands(outcomes: Sequence[Outcome]) -> dict[str, str]:
    bands = {f"{low} to {min(high, 1)}": in_band(outcomes, low, high) for low, high in pairwise(BANDS)}
    return {title: f"{sum(not each.right for each in band)} of {len(band)}" for title, band in bands.items()}


def _table(corner: str, rows: dict[str, dict[str, str]]) -> None:
    heading = [corner, *next(iter(rows.values()))]
    lines = [heading, ["---"] * len(heading), *([name, *cells.values()] for name, cells in rows.items())]
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
