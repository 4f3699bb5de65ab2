"""Our hash table for text ids, beside the libraries that have one. The data is generated."""

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import finish, heading, ms, race, row, target
from hoplens.io.tables.text_ids import TextIds


def numbering():
    ids = np.random.default_rng(0).integers(0, 1_000_000, 10_000_000)
    texts = pa.compute.binary_join_element_wise("user", pa.array(ids).cast(pa.string()), "-")
    chunks = [texts[start : start + 50_000] for start in range(0, len(texts), 50_000)]

    def ours():
        table = TextIds()
        return [table.numbers(chunk) for chunk in chunks]

    series = pd.Series(pd.arrays.ArrowExtensionArray(texts))
    return race({"hoplens": ours, "PyArrow": texts.dictionary_encode, "pandas": series.factorize})


heading("Our own code, ms", "Work", "hoplens", "Library", "Lead")
name, times = "numbering 10M text ids", numbering()
ours, best = times.pop("hoplens"), min(times, key=times.get)
row(name, ms(ours), f"{ms(times[best])} ({best})", f"{times[best] / ours:.1f}x")
print()
target(name, times[best] / ours, least=1.5)
finish()
