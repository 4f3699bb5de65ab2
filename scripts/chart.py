"""Draw docs/speed.png from the table of one round in docs/performance.md: python -m scripts.chart"""

import re
from pathlib import Path

from matplotlib.figure import Figure

section = Path("docs/performance.md").read_text().split("## One round")[1].split("\n## ")[0]
rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in re.findall(r"(?m)^\|.*x \|.*", section)]
graphs = list(dict.fromkeys(row[0] for row in rows))
figure = Figure(figsize=(10, 5.2), dpi=100, layout="constrained")
for axes, name in zip(figure.subplots(2, 3, sharey=True).flat, graphs, strict=True):
    widths = [row[1] for row in rows if row[0] == name]
    times = [[float(cell.replace(",", "")) for cell in row[2:8]] for row in rows if row[0] == name]
    for place, label, style in (1, "a graph in use", "o-"), (0, "a first call", "s--"):
        axes.plot(widths, [min(cells[2:]) / cells[place] for cells in times], style, markersize=4, label=label)
    axes.axhline(1, color="grey", linewidth=1)
    axes.set(title=name, xlabel="columns")
    axes.spines[["top", "right"]].set_visible(False)
figure.axes[0].set_ylim(bottom=0)
figure.axes[0].legend(frameon=False)
figure.supylabel("lead over the fastest peer")
figure.savefig("docs/speed.png")
