"""A run as a table, and as JSON."""

from collections import Counter
from dataclasses import asdict
from typing import get_args

from hub.evals.outcome import Outcome, Status
from hub.evals.running import Run
from hub.wording.spending import dollars
from tau_core.messages import Json

HEADINGS = ("TASK", "RESULT", "CHECKS", "CALLS", "TIME", "COST")


def to_json(run: Run) -> Json:
    return {
        "role": run.role,
        "model": run.config.role(run.role).label,
        **_counts(run.outcomes),
        "spent_usd": run.spent_usd,
        "cap_usd": run.cap_usd,
        "warnings": list(run.warnings),
        "runs": [{"status": outcome.status} | asdict(outcome) for outcome in run.outcomes],
    }


class Scoreboard:
    """Its columns have fixed widths, so that each row can be printed when its run ends."""

    def __init__(self, run: Run, repeat: int) -> None:
        self._run = run
        self._repeat = repeat
        longest = max(len(self._label(Outcome(name, repeat))) for name in (*run.tasks, "TASK"))
        self._widths = (longest, len("error: interrupted"), 6, 5, 7, 0)

    def lines_of(self, outcome: Outcome) -> list[str]:
        passed = sum(check.passed for check in outcome.checks)
        row = self._row(
            self._label(outcome),
            f"error: {outcome.cause.replace('_', ' ')}" if outcome.cause else outcome.status,
            "-" if outcome.cause else f"{passed}/{len(outcome.checks)}",
            str(len(outcome.calls)),
            f"{outcome.seconds:.1f} s",
            dollars(outcome.usd),
        )
        notes = [f"expected {c.name}; {c.found}" for c in outcome.checks if not c.passed]
        if outcome.reason:
            notes.append(outcome.reason)
        notes += (f"{tool} was refused; --allow {tool} lets it run" for tool in outcome.refused)
        if outcome.folder:
            notes.append(f"kept in {outcome.folder}")
        heading = [self._row(*HEADINGS)] if outcome is self._run.outcomes[0] else []
        return [*heading, row, *(f"    {' '.join(note.splitlines())}" for note in notes)]

    def summary(self) -> list[str]:
        run, lines = self._run, [""]
        if self._repeat > 1:
            passes = Counter(each.task for each in run.outcomes if each.status == "passed")
            runs = Counter(each.task for each in run.outcomes)
            lines += (f"{name}: {passes[name]} of {count} passed" for name, count in runs.items())
        lines += (f"Warning: {warning}" for warning in run.warnings)
        counts = "{passed} passed, {failed} failed a check, {error} did not finish"
        spent = f"spent {dollars(run.spent_usd)} of at most {dollars(run.cap_usd)}"
        model = run.config.role(run.role).label
        return [*lines, f"{model}: {counts.format_map(_counts(run.outcomes))}; {spent}."]

    def _label(self, outcome: Outcome) -> str:
        return f"{outcome.task} #{outcome.attempt}" if self._repeat > 1 else outcome.task

    def _row(self, *cells: str) -> str:
        return "  ".join(map(str.ljust, cells, self._widths))


def _counts(outcomes: list[Outcome]) -> dict[str, int]:
    counted = Counter(outcome.status for outcome in outcomes)
    return {status: counted[status] for status in get_args(Status)}
