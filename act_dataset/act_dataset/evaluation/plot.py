"""An evaluation as one SVG picture: the motion on the left, and the errors on the right."""

from collections.abc import Iterator
from html import escape

from act_dataset.evaluation.text import label, lag_line
from act_dataset.evaluation.tracking import LIMITS, Evaluation
from act_dataset.review.plot import HEIGHT, WIDTH, Plot, plot

_SCALE_X, _SCALE_Y = 1.8, 1.1
_PANEL_X, _PANEL_Y, _LEFT, _TOP = 470, 165, 24, 112
_ASKED, _MEASURED, _ERROR = "#e69f00", "#0072b2", "#b0304a"


def evaluation_svg(evaluation: Evaluation) -> str:
    track = evaluation.track
    duration_s = float(track.cycle_s[-1] - track.cycle_s[0])
    across = (track.cycle_s - track.cycle_s[0]) / duration_s
    motion = [
        plot(f"{axis}, mm", across, [1e3 * track.asked_pose[:, dim], 1e3 * track.measured_pose[:, dim]], min_span=10)
        for dim, axis in enumerate("xyz")
    ]
    motion.append(
        plot("gripper, % open", across, [100 * track.gripper_asked, 100 * track.gripper_measured], min_span=1)
    )
    errors = [
        plot(
            f"error in {label(name)} (dashed: {limits[1]:g})",
            across,
            [evaluation.errors[name]],
            from_zero=True,
            limit=limits[1],
        )
        for name, limits in LIMITS.items()
    ]
    width, height = 2 * _PANEL_X + 10, _TOP + len(motion) * _PANEL_Y - 25
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="{_LEFT}" y="30" font-size="19">Tracking: {evaluation.grade}</text>',
        _text(_LEFT, 52, lag_line(evaluation)),
        _text(_LEFT, 80, "asked for", _ASKED),
        _text(_LEFT + 75, 80, "measured", _MEASURED),
        _text(_LEFT + 155, 80, "(as they happened)", "#555"),
        _text(_LEFT + _PANEL_X, 80, "With the lag taken out. Dashed: the limit for good.", "#555"),
    ]
    for column, (plots, colors) in enumerate(((motion, (_ASKED, _MEASURED)), (errors, (_ERROR,)))):
        for row, each in enumerate(plots):
            parts.append(f'<g transform="translate({_LEFT + column * _PANEL_X} {_TOP + row * _PANEL_Y})">')
            parts += [*_panel(each, colors, duration_s), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def _panel(curves: Plot, colors: tuple[str, ...], duration_s: float) -> Iterator[str]:
    width, height = WIDTH * _SCALE_X, HEIGHT * _SCALE_Y
    yield _text(0, -9, f"{curves.title}: {round(curves.low, 2):.4g} to {round(curves.high, 2):.4g}")
    yield f'<rect y="-4" width="{width:g}" height="{height + 8:g}" fill="#f5f5f5"/>'
    for share, anchor in ((0, "start"), (0.25, "middle"), (0.5, "middle"), (0.75, "middle"), (1, "end")):
        yield f'<path d="M{share * width:g} -4v{height + 8:g}" stroke="#ddd"/>'
        yield _text(share * width, height + 19, f"{share * duration_s:.1f} s", "#555", anchor)
    yield f'<g transform="scale({_SCALE_X} {_SCALE_Y})" fill="none" stroke-linejoin="round">'
    if curves.limit_y is not None:
        yield f'<path d="M0 {curves.limit_y}h{WIDTH}" stroke="#777" stroke-dasharray="3"/>'
    for path, color, thickness in zip(curves.paths, colors, (2.4, 1)[-len(colors) :], strict=True):
        yield f'<path d="{path}" stroke="{color}" stroke-width="{thickness}"/>'
    yield "</g>"


def _text(x: float, y: float, text: str, color: str = "black", anchor: str = "start") -> str:
    return f'<text x="{x:g}" y="{y:g}" fill="{color}" text-anchor="{anchor}">{escape(text)}</text>'
