"""An evaluation in words."""

from act_dataset.evaluation.tracking import LIMITS, Evaluation


def label(name: str) -> str:
    return name.replace("_percent", "_%").replace("_", ", ")


def lag_line(evaluation: Evaluation) -> str:
    line = f"Lag from target sent to motion measured: {_ms(evaluation.lag_s)}; gripper: {_ms(evaluation.gripper_lag_s)}"
    if evaluation.given_offset_s is not None:
        return f"{line}. The arm's errors use the given {evaluation.given_offset_s * 1e3:g} ms."
    if evaluation.lag_s is None:
        return f"{line}. The arm moved too little or did not follow, so its errors use 0 ms."
    return line


def describe(evaluation: Evaluation) -> str:
    cycle_s = evaluation.track.cycle_s
    lines = [lag_line(evaluation), f"{'Error':14}{'mean':>8}{'median':>8}{'p95':>8}{'max':>8}"]
    for name in LIMITS:
        figures = "".join(f"{value:8.2f}" for value in evaluation.figures(name).values())
        lines.append(f"{label(name):14}{figures}  {evaluation.grade_of(name)}")
    lines.append(
        f"Grade: {evaluation.grade}, over {len(cycle_s)} cycles in {cycle_s[-1] - cycle_s[0]:.1f} s. "
        f"The limiter held the tool back by up to {evaluation.limiter_mm:.1f} mm."
    )
    return "\n".join(lines)


def _ms(lag_s: float | None) -> str:
    return "unknown" if lag_s is None else f"{lag_s * 1e3:.0f} ms"
