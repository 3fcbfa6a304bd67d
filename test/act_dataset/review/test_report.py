"""`act-data report`, read in a real browser."""

import os
import re
import tracemalloc

import h5py
import numpy as np
import pytest

from act_dataset.cli.main import main
from act_dataset.review.command import write_reports
from act_dataset.review.plot import HEIGHT, WIDTH, plot
from act_dataset.selection.marking import write_mark
from act_dataset.selection.marks import Mark, mark_path
from browser import chromium, visit
from episode_layouts import WRITERS, motion, red, write_aloha, write_cr5, write_rm75

HOSTILE = "\"'><img src=x onerror=alert(1)><script>alert(2)<!-- {{7*7}} &amp;"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def report(*paths, out):
    return main(["report", *map(str, paths), "--out", str(out)])


def episode(path, seed, count=60, **attributes):
    return write_rm75(path, count, state=motion(count, 8, [7]) * [*[1 + seed / 100] * 7, 1], **attributes)


def names(page, selector="article:visible"):
    return page.locator(f"{selector} h3").all_text_contents()


def test_a_task_shows_its_yield_reasons_marks_and_bad_files_with_outliers_first(browser, tmp_path):
    task = tmp_path / "pick"
    saved = [episode(task / f"episode_{number}.hdf5", number, 240 if number == 6 else 60) for number in range(8)]
    rejected = [
        episode(task / f"rejected/{number}.hdf5", 10 + number, episode_status="rejected", reject_reason=reason)
        for number, reason in enumerate(["camera_skew", "sample_gap", "sample_gap"])
    ]
    write_rm75(task / "rejected/3.hdf5", 0, episode_status="rejected", reject_reason="too_short", reject_detail="none")
    write_mark(saved[0], Mark(excluded=True))
    write_mark(saved[1], Mark(outcome="success", prompt="Pick the small one"))
    write_mark(rejected[0], Mark(accepted=True))
    mark_path(saved[2]).write_text("{")
    (task / "empty.hdf5").touch()
    (task / "text.hdf5").write_text("notes")
    (task / "cut.hdf5").write_bytes(saved[3].read_bytes()[:9000])
    (task / "episode_8.partial.hdf5").touch()

    assert report(tmp_path, out=tmp_path) == 0
    with visit(browser, tmp_path / "pick.report.html") as page:
        assert page.locator(".tiles b").all_text_contents() == ["7", "67%", "2", "4"]

        def rows(label):
            return [" ".join(row.split()) for row in page.get_by_label(label).locator("tr").all_inner_texts()]

        assert rows("Reasons for rejection")[1:] == ["sample_gap 2", "camera_skew 1", "too_short 1"]
        for row, cause in zip(
            rows("Unreadable"), ["truncated", "is empty", "partial_file", "not an HDF5"], strict=True
        ):
            assert cause in row
        assert names(page)[:2] == names(page, "article.warn") == ["episode_6.hdf5", "episode_2.hdf5"]
        assert "outlier duration" in page.locator("article li").first.text_content()
        assert names(page, "article.off") == ["episode_0.hdf5"]
        assert len(names(page, "article.bad")) == 3

        for words, found in [
            ("SMALL success", ["episode_1.hdf5"]),
            ("accepted", ["rejected/0.hdf5"]),
            ("bad_mark", ["episode_2.hdf5"]),
            ("banana", []),
        ]:
            page.get_by_label("Filter episodes").fill(words)
            assert names(page) == found
        assert page.get_by_text("No episode matches").is_visible()
        page.locator(".lengths a").nth(7).click()
        assert names(page, "article:visible:target") == ["episode_7.hdf5"]
        page.locator(":target figure svg").first.hover(position={"x": 1, "y": 9})
        assert page.locator(".near").text_content() == "0.0 s"


@pytest.mark.parametrize(
    ("layout", "plots"), [("rm75", 12), ("cr5_bgr", 8), ("cr5_rgb", 8), ("aloha", 14), ("aloha_jpeg", 14)]
)
def test_every_layout_is_plotted_and_red_is_red(browser, tmp_path, layout, plots):
    assert report(WRITERS[layout](tmp_path / "episode_0.hdf5", image=red), out=tmp_path / "page.html") == 0
    with visit(browser, tmp_path / "page.html") as page:
        assert page.locator("figure").count() == plots
        assert page.locator("figure .c1").evaluate_all("all => all.every(path => path.getBBox().width > 200)")
        pixel = page.locator("img").evaluate(
            """async (film) => {
                film.scrollIntoView();
                await film.decode();
                const canvas = new OffscreenCanvas(1, 1).getContext("2d");
                canvas.drawImage(film, -5, -5);
                return [...canvas.getImageData(0, 0, 1, 1).data];
            }"""
        )
        assert pixel == pytest.approx([255, 0, 0, 255], abs=4)
        if layout.startswith("cr5"):
            assert page.locator("figcaption", has_text="rx").locator("span").text_content() == "180 to 180"


def test_names_and_prompts_stay_text(browser, tmp_path):
    task = tmp_path / HOSTILE
    prompt = f"</title></script>{HOSTILE} 摘番茄"
    write_aloha(task / f"{HOSTILE}.hdf5", 5, cameras=["<img src=x onerror=alert(3)>"], prompt=prompt)
    write_aloha(task / "rejected/a.hdf5", 5, reject_reason=HOSTILE, reject_detail=prompt)
    (task / os.fsdecode(b"\xff<b>.hdf5")).touch()
    assert report(task, out=tmp_path / "page.html") == 0
    with visit(browser, tmp_path / "page.html") as page:
        assert page.title().startswith(HOSTILE)
        assert names(page)[0] == f"{HOSTILE}.hdf5"
        assert page.locator("q").text_content() == prompt
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 2)
        assert "<b>.hdf5" in page.get_by_label("Unreadable files").inner_text()


def test_episodes_with_bad_values_or_images_are_shown_with_the_cause(tmp_path):
    write_cr5(tmp_path / "a.hdf5", 9, state=np.full((9, 7), np.nan), times_s=[0, 1, np.inf, *range(6)])
    with h5py.File(write_aloha(tmp_path / "b.hdf5", 9, jpeg=True), "r+") as file:
        file["observations/images/cam_low"][8] = 0
    [(page, task)] = write_reports([tmp_path], tmp_path)
    assert [each.failures[0].reason for each in task.flagged] == ["not_finite", "unreadable"]
    assert (task.used, page.read_text().count("<img")) == ([], 1)


def test_a_spike_of_one_sample_shows_however_long_the_episode():
    for index in np.random.default_rng(0).integers(0, 100_000, 10):
        values = np.zeros(100_000)
        values[index] = 1
        [path] = plot("", np.linspace(0, 1, len(values)), [values]).paths
        points = np.array(re.findall(r"-?\d+", path), int).reshape(-1, 2).cumsum(axis=0)
        assert len(points) <= 122
        assert (points[0, 0], points[-1, 0], points[:, 1].max()) == (0, WIDTH, HEIGHT)
        assert points[points[:, 1].argmin()] == pytest.approx([index / len(values) * WIDTH, 0], abs=1)


def test_the_noisiest_episode_adds_under_120_kb_to_the_page_and_not_to_memory(tmp_path):
    random = np.random.default_rng(0)
    noise = random.integers(0, 256, (120, 160, 3), np.uint8)
    joints = random.normal(size=(120, 14))
    first = write_aloha(
        tmp_path / "0.hdf5", 120, image=lambda *_: noise, state=joints, action=-joints, prompt="<" * 9999
    )

    def cost():
        tracemalloc.start()
        [(page, _)] = write_reports([tmp_path], tmp_path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([page.stat().st_size, peak])

    os.link(first, tmp_path / "1.hdf5")  # From two episodes on, comparing them needs a fixed amount of room.
    report(tmp_path, out=tmp_path)
    of_two = cost()
    for number in range(2, 8):
        os.link(first, tmp_path / f"{number}.hdf5")
    page_bytes, memory_bytes = (cost() - of_two) / 6
    assert 50_000 < page_bytes < 120_000
    assert memory_bytes < page_bytes / 2


def test_tasks_of_one_name_get_a_page_each_and_only_reports_are_replaced(tmp_path, capsys):
    for day in ("monday", "friday"):
        write_cr5(tmp_path / "data" / day / "pick/episode_0.hdf5", 5)
    out = tmp_path / "pages"
    assert report(tmp_path / "data", out=out) == report(tmp_path / "data", out=out) == 0
    assert sorted(path.name for path in out.iterdir()) == ["friday-pick.report.html", "monday-pick.report.html"]

    (mine := out / "mine.html").write_text("mine")
    for path, target, message in [
        ("data/monday", mine, "is not a report"),
        ("data/monday", mine / "below", "check PATH and --out"),
        ("data", out / "one.html", "2 tasks need a page each"),
        ("missing", out, "check the path"),
        ("pages", out, "check the path"),
    ]:
        assert report(tmp_path / path, out=target) == 2
        assert message in capsys.readouterr().err
    assert mine.read_text() == "mine"
