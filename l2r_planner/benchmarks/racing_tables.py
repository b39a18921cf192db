"""The tables of `bench racing`, from its rows."""

from collections.abc import Iterator
from statistics import mean

from l2r_planner.benchmarks.jobs import Row
from l2r_planner.sim.conditions import CONDITIONS

Table = list[list[str]]
_HEADING = ["Races", "Success", "Worst seed", "km/h", "Of the limit"]


def summary(rows: list[Row]) -> dict[str, float]:
    """Success pools all segments; the speed and its share of the limit are means over races."""

    def success_pct(among: list[Row]) -> float:
        return float(
            100 * sum(r["clean_segments"] for r in among) / sum(r["segments"] for r in among)
        )

    seeds = {row["seed"] for row in rows}
    return {
        "races": len(rows),
        "success_pct": success_pct(rows),
        "worst_seed_pct": min(success_pct([r for r in rows if r["seed"] == s]) for s in seeds),
        "speed_kph": mean(row["speed_kph"] for row in rows),
        "limit_pct": mean(100 * row["speed_kph"] / row["limit_kph"] for row in rows),
    }


def sections(groups: dict[str, list[Row]]) -> dict[str, dict[str, list[Row]]]:
    """The races behind each line of each table."""

    def rows(group: str, **match: object) -> list[Row]:
        return [r for r in groups.get(group, []) if all(r[k] == v for k, v in match.items())]

    def beside(group: str, label: str, these: list[Row]) -> dict[str, list[Row]]:
        """`these`, and the same races of the whole planner."""
        races = {(row["seed"], row["track"]) for row in these}
        whole = rows(group, part="practised") if group == "practice" else rows(group)
        same = [row for row in whole if (row["seed"], row["track"]) in races]
        return {label: these, f"{label}: whole planner, same races": same}

    curves = {
        f"{name.upper()}, {steps:,} steps": rows(name, steps=steps)
        for name in ("sac", "tqc")
        for steps in sorted({row["steps"] for row in rows(name)})
    }
    for training in rows("training")[:1]:
        for stage, steps in enumerate(training["stages"][:2]):
            curves[f"racing, {steps:,} steps"] = rows(f"early-{stage}")
    practised = rows("practice", part="practised")
    harder = {name: rows(name) for name in list(CONDITIONS)[1:]}
    found = {
        "Agent": {
            "racing, first sight": rows("racing"),
            "racing, after practice": practised,
            "follower": rows("follower"),
            "paper": rows("paper"),
        },
        "Circuit": {
            f"{track}, {when}": [row for row in these if row["track"] == track]
            for track in dict.fromkeys(row["track"] for row in rows("racing") + practised)
            for when, these in (("first sight", rows("racing")), ("after practice", practised))
        },
        "Learner": curves,
        "Ablation": beside("racing", "no retrieval", rows("no-retrieval"))
        | beside("racing", "2-D latent", rows("flat"))
        | beside("practice", "no memory of place", rows("practice", part="placeless"))
        | beside("racing", "practised on another circuit", rows("practice", part="elsewhere")),
        "Conditions": {"reference": list(beside("racing", "", harder["wet"]).values())[1]} | harder,
    }
    kept = {title: {k: v for k, v in lines.items() if v} for title, lines in found.items()}
    return {title: lines for title, lines in kept.items() if lines}


def tables(groups: dict[str, list[Row]]) -> Iterator[Table]:
    for title, lines in sections(groups).items():
        yield [[title, *_HEADING], *([name, *_cells(summary(r))] for name, r in lines.items())]
    if trainings := groups.get("training"):
        form = "{seed} {steps:,} {crashes} {undone} {minutes:.1f} {peak_mb:.0f}"
        yield [
            ["Seed", "Training steps", "Crashes", "Updates undone", "Minutes", "Peak MB"],
            *(
                form.format(seed=seed, minutes=row["wall_s"] / 60, **row).split()
                for seed, row in enumerate(trainings)
            ),
        ]
    if practices := [row for row in groups.get("practice", []) if row["part"] == "practised"]:
        faults, steps = ([row[key] for row in practices] for key in ("crashes", "steps"))
        line = f"{len(faults)} {mean(steps):,.0f} {max(steps):,} {max(faults)} {faults.count(0)}"
        yield [
            ["Practices", "Mean steps", "Most steps", "Most faults", "With no fault"],
            line.split(),
        ]


def _cells(figures: dict[str, float]) -> list[str]:
    races, success, worst, speed, share = figures.values()
    return [f"{races:.0f}", f"{success:.1f}%", f"{worst:.1f}%", f"{speed:.1f}", f"{share:.1f}%"]
