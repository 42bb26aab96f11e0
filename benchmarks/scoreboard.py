"""Prints measurements beside their targets, and remembers whether any was missed."""


class Scoreboard:
    def __init__(self) -> None:
        self.missed = 0

    def heading(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def row(
        self,
        name: str,
        value: float,
        *,
        least: float | None = None,
        most: float | None = None,
        note: str = "",
    ) -> None:
        verdict = ""
        if least is not None or most is not None:
            met = (least is None or value >= least) and (most is None or value <= most)
            self.missed += not met
            target = f"at least {least:g}" if least is not None else f"at most {most:g}"
            verdict = f"{target}: {'met' if met else 'MISSED'}"
        print(f"  {name:<54}{value:>9.3g}  {note:<22}{verdict}".rstrip(), flush=True)

    @property
    def exit_status(self) -> int:
        return 1 if self.missed else 0
