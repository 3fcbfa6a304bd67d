import pytest

from act_lifecycle.composition.roster import MAX_NODES, Plugin, Roster
from act_lifecycle.errors import Refusal
from act_lifecycle.nodes.persistent_values import PersistentValues

CAMERA, RECORDER = Plugin("cameras", "Camera"), Plugin("recorders", "Recorder", single=True)
NODES = [("high", CAMERA), ("wrist", CAMERA), ("recorder", RECORDER)]


@pytest.fixture
def start(tmp_path):
    return lambda: Roster(NODES, PersistentValues(tmp_path / "components.json"))


def load(roster, name="", package="cameras", plugin="cameras::Camera"):
    entry = roster.entry_to_load(package, plugin, name, ["manager"])
    roster.note_loaded(entry)
    return entry


def ids(roster):
    return {entry.name: entry.unique_id for entry in roster.loaded}


def test_choices_and_ids_outlast_a_respawn(start):
    roster = start()
    roster.note_unloaded(roster.loaded[0])
    side = load(roster, "side")
    load(roster, "top")
    roster.note_unloaded(side)
    respawned = start()
    assert ids(respawned) == ids(roster) == {"wrist": 2, "recorder": 3, "top": 5}
    assert [entry.name for entry in respawned.unloaded] == ["high"]
    assert load(respawned, "high").unique_id == 1


@pytest.mark.parametrize("plugin", ["cameras::Camera", "cameras::camera", "Camera"])
def test_a_request_with_no_name_means_the_one_unloaded_node(start, plugin):
    roster = start()
    roster.note_unloaded(roster.loaded[1])
    assert load(roster, plugin=plugin).name == "wrist"


@pytest.mark.parametrize(
    ("name", "package", "plugin", "error"),
    [
        ("high", "cameras", "Camera", "high is already loaded"),
        ("", "cameras", "Camera", "high or wrist; give a name with -n"),
        ("recorder", "cameras", "Camera", "the name of the rig's recorders::Recorder"),
        ("second", "recorders", "Recorder", "a rig has one recorders::Recorder, named recorder"),
        ("manager", "cameras", "Camera", "another node is named manager"),
        ("../up", "cameras", "Camera", "is no node name"),
        ("侧面", "cameras", "Camera", "is no node name"),
        ("side", "recorders", "Camera", "it loads only `cameras cameras::Camera`, `recorders recorders::Recorder`"),
        ("side", "pathlib", "pathlib:Path", "cannot load `pathlib pathlib:Path`"),
    ],
)
def test_a_wrong_request_is_refused(start, name, package, plugin, error):
    roster = start()
    roster.note_unloaded(roster.loaded[2])
    with pytest.raises(Refusal, match=error):
        load(roster, name, package, plugin)
    assert ids(start()) == {"high": 1, "wrist": 2}


def test_the_number_of_nodes_is_bounded(start):
    roster = start()
    for number in range(MAX_NODES - len(NODES)):
        load(roster, f"camera_{number}")
    with pytest.raises(Refusal, match=f"limit {MAX_NODES}"):
        load(roster, "one_more")


def test_a_choice_that_cannot_be_written_changes_nothing(tmp_path):
    roster = Roster(NODES, PersistentValues(tmp_path / "missing" / "components.json"))
    with pytest.raises(FileNotFoundError):
        roster.note_unloaded(roster.loaded[0])
    assert roster.unloaded == []
