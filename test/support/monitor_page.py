"""The monitor's page in Chromium, with a record of what it showed and of each tone that it started."""

import socket

from isolation import free_port
from sim_rig import SimRig

# Times are the wall clock's. A tone's includes the wait for its turn and the output's latency.
_SPY = """
window.tones = []; window.states = [];
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (at) {
  const {currentTime, baseLatency, outputLatency} = this.context;
  const wait = Math.max(at - currentTime, 0) + baseLatency + outputLatency;
  tones.push([`${this.type} ${Math.round(this.frequency.value)}`, Date.now() / 1000 + wait]);
  start.call(this, at);
};
new MutationObserver(([{target}]) => {
  const state = target.dataset.state;
  requestAnimationFrame(() => states.push([state, Date.now() / 1000]));
}).observe(document, {subtree: true, attributeFilter: ["data-state"]});
"""
REJECTED_TONE, ARMED_TONE = "sawtooth 311", "sine 523"


def monitored_rig(rig="rm75", **sections):
    """A rig yet to be started, and its page's address."""
    port = free_port(socket.SOCK_STREAM)
    return SimRig(rig, monitor={"port": port, "goal": 500}, **sections), f"http://127.0.0.1:{port}/"


def open_page(browser, url):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(20_000)
    page.add_init_script(_SPY)
    page.goto(url)
    return page


def until(page, condition):
    """Polls from outside, since the page's policy forbids the eval that wait_for_function needs."""
    for _ in range(400):
        if value := page.evaluate(condition):
            return value
        page.wait_for_timeout(50)
    raise TimeoutError(f"{condition} did not hold; the page shows {page.inner_text('body')}")


def unmute(page):
    page.click("h1")
    page.wait_for_selector("#muted", state="hidden")


def heard(page, tone):
    """When the tone first sounded."""
    return until(page, f"tones.find(([tone]) => tone === '{tone}')?.[1]")
