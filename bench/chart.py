"""Draw shale's speed over its peers' as bars."""

from pathlib import Path

from matplotlib.figure import Figure


def draw(path: Path, title: str, models: list[str], series: dict[str, list[float]]) -> None:
    figure = Figure(figsize=(8, 1.2 + 0.45 * len(models)), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(series)
    for index, (label, speeds) in enumerate(series.items()):
        rows = [row + (index + 0.5) * height - 0.4 for row in range(len(models))]
        axes.bar_label(axes.barh(rows, speeds, height, label=label), fmt=" %.2f×", fontsize=8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(models)), models)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_title(title)
    figure.legend(loc="outside lower center", ncols=len(series), frameon=False)
    figure.savefig(path, dpi=100)
