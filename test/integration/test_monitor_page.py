"""The monitor on a simulated rig, in a real browser."""

import os

import pytest

from browser import chromium
from isolation import wait_for
from monitor_page import ARMED_TONE, REJECTED_TONE, heard, monitored_rig, open_page, unmute, until

pytestmark = pytest.mark.slow

SCENE = "<img src=x onerror=alert(1)> row 3"


def test_the_page_shows_and_sounds_an_episode_and_outlives_its_server(tmp_path):
    rig, url = monitored_rig(recorder={"scene": SCENE})
    shots = os.environ.get("MONITOR_SCREENSHOTS", tmp_path)
    with rig, chromium() as browser:
        rig.act_up("--sim", "--monitor").attach()
        wait_for(lambda: url in rig.log, "the monitor's address")

        def previews():
            return rig.peer.node.count_subscribers("/cam_high/color/preview")

        assert previews() == 0
        with open_page(browser, url):
            wait_for(previews, "the previews to start")
        wait_for(lambda: previews() == 0, "the previews to stop")

        page = open_page(browser, url)
        trouble = []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith(url) or trouble.append(request.url))
        assert page.is_visible("#muted")
        until(page, "document.querySelectorAll('figure:not(.blank)').length === 2")
        page.screenshot(path=f"{shots}/muted.png")
        assert SCENE in page.inner_text("#labels")
        assert page.inner_text("#saved") == "0 / 500"
        unmute(page)
        assert page.evaluate("tones") == []

        rig.start_episode()
        heard(page, ARMED_TONE)
        rig.operator.press("A")
        heard(page, REJECTED_TONE)
        until(page, "document.getElementById('verdict').textContent === 'REJECTED'")
        assert page.inner_text("#reason") in rig.status.wait_for("REJECTED")
        page.screenshot(path=f"{shots}/rejected.png")
        rig.operator.release()

        rig.process("act_tools.monitor").kill()
        page.wait_for_selector("[data-state='RIG LOST']")
        page.screenshot(path=f"{shots}/lost.png")
        page.evaluate("tones.length = 0")
        page.wait_for_selector("[data-state='IDLE'], [data-state='UNAVAILABLE']")
        assert REJECTED_TONE not in dict(page.evaluate("tones"))

        tunes = set()
        for button in page.locator("#sounds button").all():
            page.evaluate("tones.length = 0")
            button.click()
            tunes.add(until(page, "tones.map(([tone]) => tone).join()"))
        assert len(tunes) == 10
        assert trouble == []
