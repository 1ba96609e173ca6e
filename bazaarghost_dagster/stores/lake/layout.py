"""Which rows share a file. Each file holds a short run of neighbouring ids, so that a few ids touch a few files."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby


def runs_to_rewrite(files: Sequence[Mapping[str, int]], rows_a_file: int) -> list[list[str]]:
    """Takes each file's rows by id. Returns the ids that are out of place, in runs that no other file comes between."""
    rows = Counter[str]()
    for counts in files:
        rows.update(counts)
    ids = sorted(rows)
    rows_before = list(accumulate(map(rows.__getitem__, ids), initial=0))

    def is_in_place(counts: Mapping[str, int]) -> bool:
        own = sum(counts.values())
        in_its_range = rows_before[bisect_right(ids, max(counts))] - rows_before[bisect_left(ids, min(counts))]
        is_small = own < rows_a_file / 2 and ids[-1] not in counts
        is_large = own > 2 * rows_a_file and len(counts) > 1
        return own == in_its_range and not is_small and not is_large

    file_of = {key: number for number, counts in enumerate(files) if is_in_place(counts) for key in counts}
    runs: list[list[str]] = [[]]
    for file, keys in groupby(ids, file_of.get):
        # A run that is too short to fill a file takes in the next one.
        if file is None or 0 < sum(rows[key] for key in runs[-1]) < rows_a_file / 2:
            runs[-1] += keys
        else:
            runs.append([])
    return [run for run in runs if run]
