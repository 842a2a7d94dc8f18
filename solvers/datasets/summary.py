"""What a dataset turned out to hold."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow.compute as pc

from solvers.datasets.store import SPLITS, Store


@dataclass
class RowCounts:
    """Counts over the stored rows."""

    scores: Counter[int] = field(default_factory=Counter)
    # By empties for positions, and by length for whole games.
    levels: Counter[int] = field(default_factory=Counter)
    estimated: int = 0  # the rows that hold an estimate

    def add(self, table: Any) -> None:
        """Count the rows of a table."""
        level = "empties" if "empties" in table.column_names else "length"
        for counts, name in ((self.scores, "score"), (self.levels, level)):
            found = pc.value_counts(table[name].drop_null())
            counts.update({pair["values"]: pair["counts"] for pair in found.to_pylist()})
        if "estimate" in table.column_names:
            self.estimated += len(table) - table["estimate"].null_count

    def summary(self, store: Store) -> dict[str, Any]:
        """The dataset's part of the closing summary, fit for JSON."""
        scores = np.array(sorted(self.scores), np.int64)
        counts = np.array([self.scores[score] for score in scores.tolist()], np.int64)
        mean = deviation = None
        if scores.size:
            mean = float(np.average(scores, weights=counts))
            deviation = float(np.sqrt(np.average((scores - mean) ** 2, weights=counts)))
        by_level = "by_length" if store.kind == "games" else "by_empties"
        return {
            "folder": str(store.folder),
            store.kind: store.count(),
            "size": store.size,
            "estimated": self.estimated,
            "requested": store.parameters[store.kind],
            "splits": {split: store.count([split]) for split in SPLITS},
            "shards": len(store.shards),
            by_level: dict(sorted(self.levels.items())),
            "scores": {
                "mean": mean,
                "deviation": deviation,
                "wins": int(counts[scores > 0].sum()),
                "draws": self.scores[0],
                "losses": int(counts[scores < 0].sum()),
                "counts": dict(sorted(self.scores.items())),
            },
        }
