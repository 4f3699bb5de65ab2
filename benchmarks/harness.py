"""Timing, Markdown tables and targets."""

import statistics
import sys
import time
import warnings

warnings.filterwarnings("ignore", message=".*[Ss]parse.*")
_missed = []


def timed(call):
    began = time.perf_counter()
    result = call()
    return time.perf_counter() - began, result


def race(calls, check=None, seconds=0.15, ours=1):
    """The best time of each call. They take turns, twice, so that a slow spell of the machine hits all.

    `check(name, result)` sees each one's first result. A peer that took over a second and twice as long as
    the best peer gets no second turn. The first `ours` calls are not peers.
    """
    best = {}
    for turn in range(2):
        for name, call in calls.items():
            is_peer = list(calls).index(name) >= ours
            if turn and is_peer and best[name] > max(1, 2 * min(list(best.values())[ours:])):
                continue
            time.sleep(0.02)  # the threads of the last library are still spinning
            took, result = timed(call)
            if check and not turn:
                check(name, result)
            del result
            times = [took]
            while sum(times) < seconds:
                times.append(timed(call)[0])
            best[name] = min(*times, best.get(name, took))
    return best


def race_after_pauses(calls, repeats):
    """The median time of each call when it comes 20 ms after the last, by when all threads are asleep."""
    times = {name: [] for name in calls}
    for _ in range(repeats):
        for name, call in calls.items():
            time.sleep(0.02)
            times[name].append(timed(call)[0])
    return {name: statistics.median(each) for name, each in times.items()}


def ms(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |")


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def geometric_mean(ratios):
    return statistics.geometric_mean(ratios)


def target(what, value, least=None, most=None):
    met = (least is None or value >= least) and (most is None or value <= most)
    bounds = [f"{word} {bound:g}" for word, bound in (("at least", least), ("at most", most)) if bound is not None]
    print(f"{'met   ' if met else 'MISSED'} {what}: {value:.3g} ({' and '.join(bounds)})")
    if not met:
        _missed.append(what)


def finish():
    sys.exit(bool(_missed))
