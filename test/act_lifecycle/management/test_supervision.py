import dataclasses
import itertools

import pytest

from act_lifecycle.management.settings import ManagerSettings
from act_lifecycle.management.supervision import Report, Supervisor

SETTINGS = ManagerSettings(stages=("high wrist", "recorder"), sample_topic="/samples")
STEP_S = 0.05
MOVES = {
    ("unconfigured", "configure"): "inactive",
    ("inactive", "activate"): "active",
    ("active", "deactivate"): "inactive",
    ("inactive", "cleanup"): "unconfigured",
}


class Rig:
    """Three nodes that keep the managed node's rules, under a real Supervisor."""

    def __init__(self):
        self.now_s = 0.0
        self.reports = {name: Report(1, "unconfigured") for name in ("high", "wrist", "recorder")}
        self.broken, self.deaf, self.dead = set(), set(), set()
        self.requests = []
        self.restart_manager()

    def restart_manager(self):
        self.supervisor = Supervisor(SETTINGS)
        self.supervisor.samples_seen = True

    def respawn(self):
        self.reports = {name: Report(report.boot_id + 1, "unconfigured") for name, report in self.reports.items()}

    def fault(self, name):
        self.reports[name] = dataclasses.replace(self.reports[name], fault="broke")

    def transition(self, name, transition):
        report = self.reports[name]
        state, fault = MOVES[report.state, transition], report.fault if transition == "deactivate" else ""
        if name in self.broken and transition in ("configure", "activate"):
            state, fault = report.state, "broke"
        self.reports[name] = Report(report.boot_id, state, fault, report.transition_count + 1)

    def run(self, duration_s):
        """The (node, transition) requests made meanwhile."""
        start = len(self.requests)
        for _ in range(round(duration_s / STEP_S)):
            self.now_s += STEP_S
            for name in self.reports.keys() - self.dead:
                self.supervisor.nodes[name].observe(self.reports[name], self.now_s)
            for name, transition in self.supervisor.requests(self.now_s):
                self.requests.append((self.now_s, name, transition))
                if name not in self.deaf:
                    self.transition(name, transition)
        return [request[1:] for request in self.requests[start:]]

    @property
    def states(self):
        return [report.state for report in self.reports.values()]

    @property
    def unavailable(self):
        return self.supervisor.unavailable(self.now_s)


@pytest.fixture
def rig():
    rig = Rig()
    rig.run(1)
    assert rig.states == ["active"] * 3
    return rig


def test_nothing_starts_before_samples_and_the_recorder_starts_last():
    rig = Rig()
    rig.supervisor.samples_seen = False
    assert rig.run(5) == []
    assert "first control sample" in rig.unavailable
    rig.supervisor.samples_seen = True
    assert rig.run(1) == [
        *[(camera, step) for step in ("configure", "activate") for camera in ("high", "wrist")],
        ("recorder", "configure"),
        ("recorder", "activate"),
    ]
    assert rig.unavailable == ""


def test_a_lost_request_is_sent_again():
    rig = Rig()
    rig.deaf = {"wrist"}
    rig.run(2)
    assert rig.states == ["active", "unconfigured", "unconfigured"]
    rig.deaf = set()
    rig.run(1)
    assert rig.states == ["active"] * 3


def test_a_slow_transition_is_left_alone(rig):
    rig.reports["high"] = Report(1, "activating", "", 3)
    assert rig.run(30) == []


def test_only_what_failed_is_restored(rig):
    rig.fault("recorder")
    assert rig.run(STEP_S) == [("recorder", "deactivate")]
    assert rig.run(1) == [("recorder", "activate")]


def test_retries_back_off_and_the_recorder_follows_its_camera_at_once(rig):
    rig.broken = {"wrist"}
    rig.fault("wrist")
    rig.fault("recorder")
    assert {name for name, transition in rig.run(12) if transition == "activate"} == {"wrist"}
    assert rig.unavailable == "wrist: broke"
    tries_s = [time_s for time_s, name, step in rig.requests if (name, step) == ("wrist", "activate")][1:]
    waits_s = [later - earlier for earlier, later in itertools.pairwise(tries_s)]
    assert waits_s[:5] == pytest.approx([0.5, 1, 2, 2, 2], abs=3 * STEP_S)
    rig.broken = set()
    rig.run(3)
    assert rig.states == ["active"] * 3
    assert rig.requests[-1][0] - rig.requests[-2][0] == pytest.approx(STEP_S)


@pytest.mark.parametrize("upset", [lambda rig: None, Rig.respawn, Rig.restart_manager])
@pytest.mark.parametrize("name", ["wrist", "recorder"])
def test_a_persons_deactivate_stands_until_they_activate(rig, name, upset):
    rig.transition(name, "deactivate")
    rig.run(1)
    upset(rig)
    assert (name, "activate") not in rig.run(30)
    assert rig.reports[name].state == "inactive"
    assert f"act lifecycle set {name} activate" in rig.unavailable
    rig.transition(name, "activate")
    rig.run(1)
    assert rig.states == ["active"] * 3


def test_a_persons_cleanup_stands_and_so_does_their_configure(rig):
    for transition in ("deactivate", "cleanup", "configure"):
        rig.transition("recorder", transition)
        assert rig.run(10) == []


@pytest.mark.parametrize("upset", [lambda rig: None, Rig.restart_manager])
@pytest.mark.parametrize("deactivated_first", [False, True])
def test_an_unloaded_node_is_left_alone_and_is_started_when_it_is_loaded(rig, upset, deactivated_first):
    if deactivated_first:
        rig.transition("wrist", "deactivate")
        rig.run(1)
    rig.reports["wrist"] = Report(0, "unloaded")
    rig.fault("recorder")
    assert rig.run(1) == [("recorder", "deactivate")]
    upset(rig)
    assert rig.run(30) == []
    assert rig.unavailable.startswith("wrist was unloaded by hand")
    assert rig.supervisor.off_by_choice(rig.now_s)
    rig.reports["wrist"] = Report(2, "unconfigured")
    rig.run(1)
    assert rig.states == ["active"] * 3


def test_a_dead_container_is_a_failure_even_with_a_node_unloaded(rig):
    rig.reports["high"] = Report(0, "unloaded")
    rig.run(1)
    rig.dead = set(rig.reports)
    rig.run(2)
    assert "high is silent" in rig.unavailable
    assert not rig.supervisor.off_by_choice(rig.now_s)


def test_a_respawn_after_a_clean_exit_is_restored(rig):
    rig.reports = {name: Report(1, "finalized", "", 3) for name in rig.reports}
    rig.run(0.5)
    rig.dead = set(rig.reports)
    assert rig.run(2) == []
    assert "dead or frozen" in rig.unavailable
    rig.dead = set()
    rig.respawn()
    rig.run(1)
    assert rig.states == ["active"] * 3


def test_a_new_manager_leaves_a_working_rig_alone(rig):
    rig.restart_manager()
    assert rig.run(5) == []


def test_a_new_manager_finishes_a_bring_up_that_the_last_one_began():
    rig = Rig()
    assert rig.run(STEP_S) == [("high", "configure"), ("wrist", "configure")]
    rig.restart_manager()
    rig.run(1)
    assert rig.states == ["active"] * 3
