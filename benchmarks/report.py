"""From the results that BENCH_RESULTS collects to tables and a chart.

python benchmarks/report.py RESULTS [CHART.svg]
"""

import json
import sys
from pathlib import Path

OURS = ("tffs", "fsspec", "gfile", "cli", "get_tensors")


def is_ours(name):
    return name.startswith(OURS) and name != "tffs-unhedged"


def rows(path):
    """Each job, with the seconds of our interfaces, and of the peers from the fastest."""
    for line in Path(path).read_text().splitlines():
        result = json.loads(line)
        seconds = {name: figures[0] for name, figures in result["medians"].items()}
        ours = {name: time for name, time in seconds.items() if is_ours(name)}
        peers = {name: seconds[name] for name in sorted(seconds.keys() - ours, key=seconds.get)}
        yield result["job"], ours, peers


def lead(ours, peers):
    """How many times faster our first interface is than the fastest peer."""
    return next(iter(peers.values())) / next(iter(ours.values()))


def print_table(results):
    def listed(times):
        return ", ".join(f"{name} {seconds:.2f}" for name, seconds in times.items())

    print("| Job | tffs, seconds | Peers, seconds | Lead |\n|---|---|---|---|")
    for job, ours, peers in results:
        ratio = f"{lead(ours, peers):.1f}x" if ours and peers else ""
        print(f"| {job} | {listed(ours)} | {listed(peers)} | {ratio} |")


def draw_chart(results, path):
    from matplotlib.figure import Figure

    shown = [row for row in results if "gcsfs" in row[2] and not row[0].endswith(" ms")]
    shown.sort(key=lambda row: lead(row[1], {"gcsfs": row[2]["gcsfs"]}))
    figure = Figure(figsize=(8, 0.34 * len(shown) + 1), layout="constrained")
    axes, places = figure.subplots(), range(len(shown))
    beside_gcsfs = [lead(ours, {"gcsfs": peers["gcsfs"]}) for _, ours, peers in shown]
    beside_best = [lead(ours, peers) for _, ours, peers in shown]
    for shift, values, label in ((0.2, beside_gcsfs, "gcsfs"), (-0.2, beside_best, "fastest peer")):
        bars = axes.barh([place + shift for place in places], values, 0.4, label=label)
        axes.bar_label(bars, fmt="%.1f", fontsize=7, padding=2)
    axes.set_yticks(places, [job for job, _, _ in shown])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Times faster, on a simulated network")
    axes.legend(title="tffs against", loc="lower right")
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    found = list(rows(sys.argv[1]))
    print_table(found)
    if sys.argv[2:]:
        draw_chart(found, sys.argv[2])
