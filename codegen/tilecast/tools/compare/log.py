"""What a run of `tilecast compare` has found so far: it is printed, and kept in the file of results."""

from __future__ import annotations

from statistics import geometric_mean

from tilecast.common.diagnostics import printable
from tilecast.common.files import Output
from tilecast.common.printing import table_lines
from tilecast.tools.compare import sheet
from tilecast.tools.compare.sheet import Comparison
from tilecast.tools.measure.workload import AnyWorkload, AttentionWorkload


class Log:
    def __init__(self, output: Output, *, is_emulated: bool, back_to_back: bool) -> None:
        self._output = output
        self._lines: list[str] = []
        self._groups: dict[str, list[Comparison]] = {}
        self.has_failed = False
        # In the group's name, a mark reaches every table and page that is made of the file.
        self._mark = "emulated " * is_emulated + "back-to-back " * back_to_back
        if is_emulated:
            self.note("EMULATED", {"times": "the CPU's, not a GPU's"})

    def note(self, kind: str, fields: dict[str, object]) -> None:
        self._lines.append(sheet.note(kind, fields))

    def remark(self, shape: object, kind: str, reason: str) -> None:
        self.note(kind, {"shape": str(shape), "reason": reason})
        self.has_failed |= kind == "failed"
        print(printable(f"{shape}: {kind}: {reason}"), flush=True)

    def add(self, group: str, workload: AnyWorkload, comparison: Comparison) -> None:
        self._lines += sheet.rows(self._mark + group, workload, comparison)
        self._groups.setdefault(self._mark + group, []).append(comparison)
        chosen, ours = comparison.first
        sides = {"ours": ours, **comparison.peers}
        times = ", ".join(f"{name} {timing.us:.2f} us" for name, timing in sides.items())
        ratio = f"; ratio {comparison.ratio:.2f}" if comparison.ratio else ""
        rates = ""
        if isinstance(workload, AttentionWorkload):
            shape, picoseconds = workload.problem, ours.us * 1e6
            rates = f"; {shape.flops / picoseconds:.1f} TFLOP/s, {shape.moved_bytes / picoseconds:.2f} TB/s"
        print(f"{self._mark}{workload}: {times}{ratio}{rates}", flush=True)
        if ours.host_us is not None:
            print("  the host:", ", ".join(f"{name} {each.host_us:.2f} us" for name, each in sides.items()))
        for launch, timing in comparison.ranked() if comparison.is_ranking else ():
            print(f"  {timing.us:10.2f} us  {launch}{' (chosen)' if launch == chosen else ''}")

    def save(self) -> None:
        sheet.write(self._output, self._lines)

    def summarise(self) -> None:
        rows = [_summary(group, comparisons) for group, comparisons in self._groups.items()]
        if rows:
            print("\nA ratio is the fastest peer's time over ours, and a group's is the geometric mean.")
            columns = {title: [row[title] for row in rows] for title in rows[0]}
            shown = {title: cells for title, cells in columns.items() if any(cells)}
            print("\n".join(map(printable, table_lines(shown, set(shown) - {"group", "peers"}))))


def _summary(group: str, comparisons: list[Comparison]) -> dict[str, str]:
    ratios = [each.ratio for each in comparisons if each.ratio]
    shares = [each.ranked()[0][1].us / each.first[1].us for each in comparisons if each.is_ranking]
    return {
        "group": group,
        "shapes": str(len(comparisons)),
        "without a peer": str(len(comparisons) - len(ratios) or ""),
        "ratio": f"{geometric_mean(ratios):.3f}" if ratios else "",
        "lowest": f"{min(ratios):.3f}" if ratios else "",
        "peers": " ".join(dict.fromkeys(name for each in comparisons for name in each.peers)),
        "choice vs fastest": f"{geometric_mean(shares):.3f}" if shares else "",
    }
