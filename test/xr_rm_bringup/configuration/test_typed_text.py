"""Paths and text, however they are typed, give what was meant or a message."""

import sys
from pathlib import Path

import pytest
import rclpy
from hypothesis import given
from hypothesis import strategies as st
from rclpy.node import Node

from act_lifecycle.errors import Refusal
from act_lifecycle.nodes.parameters import declare_settings, read_settings
from act_lifecycle.typed_text import expand_path
from act_recorder_lifecycle.settings import RecorderSettings
from act_tools.doctor.questions import ask, numbers
from xr_rm_bringup import cli
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.process_list import rig_processes


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/li")
    monkeypatch.setenv("DISK", "/mnt/big disk")
    monkeypatch.setenv("WHO", "li")
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.delenv("UNSET", raising=False)
    monkeypatch.chdir(tmp_path)


def load(line, section="recorder", **options):
    Path("rig.yaml").write_text(f"{section}:\n  {line}\n", encoding="utf-8")
    return load_rig(RigOptions(use_sim=True, config=Path("rig.yaml"), **options), Path.cwd())


def act(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["act", *words])
    return cli.main()


PATHS = [
    *((typed, "/home/li/x") for typed in ("$HOME/x", "${HOME}/x", "～/x", "〜/x", "～／x", "“~/x”", "~/x\u3000")),
    ("$DISK/${WHO}_picks", "/mnt/big disk/li_picks"),
    ("/data/$WHO", "/data/li"),
    ("~/番茄、黄瓜（１号棚）/～x#2", "/home/li/番茄、黄瓜（１号棚）/～x#2"),
    ("/data/$(x) 100% $5", "/data/$(x) 100% $5"),
]
BAD_PATHS = [
    ("$UNSET/x", "uses $UNSET, which is not set"),
    ("/data/${EMPTY}/x", "uses $EMPTY, which is not set"),
    ("${UNSET:-/data}/x", "write $NAME or ${NAME}"),
    ("$｛HOME｝/x", "write $NAME or ${NAME}"),
    ("$(env HOME)/x", "starts with a command"),
    ("～x", "names no user's home folder"),
    *((typed, "input method") for typed in ("￥HOME/x", "＄HOME/x", "～、x", "、data、x", "。。/x", "~/x ＃大硬盘")),
    ("“~/x", "not closed"),
    ("D:\\data", "Windows"),
    ("file:///data", "not a path on this computer"),
]


@pytest.mark.parametrize(("typed", "meant"), PATHS)
def test_a_path_means_the_same_in_a_file_and_as_an_option(monkeypatch, typed, meant):
    assert load(f"data_root: {typed}").recorder.data_root == Path(meant)
    assert load(f"socket: {typed}", "sim").sim.socket == Path(meant)
    assert load("", data_root=Path(typed)).recorder.data_root == Path(meant)  # as the launch file hands it over
    seen = []
    monkeypatch.setattr("xr_rm_bringup.commands.up.up", lambda options: seen.append(options) or 0)
    act(monkeypatch, "up", f"--data-root={typed}", f"--config={typed}")
    assert seen[0].data_root == seen[0].config == Path(meant)


@pytest.mark.parametrize(("typed", "message"), BAD_PATHS)
def test_a_path_that_cannot_be_meant_gets_a_message(monkeypatch, capsys, typed, message):
    with pytest.raises(Refusal, match=r"rig\.yaml: recorder\.data_root: ") as refusal:
        load(f"data_root: {typed}")
    assert message in str(refusal.value)
    for words in (["doctor", "--init", "--data-root", typed], ["replay", typed], ["serve", "good", typed]):
        assert act(monkeypatch, *words) == 2
        assert message in capsys.readouterr().err


def test_a_folder_that_exists_keeps_its_odd_name_but_a_leading_variable_is_still_filled_in(tmp_path):
    for name in ("$HOME", "$UNSET", "～"):
        (tmp_path / name).mkdir()
        assert expand_path(tmp_path / name / "x") == tmp_path / name / "x"
    assert expand_path("$HOME/x") == expand_path("～/x") == Path("/home/li/x")


@given(st.lists(st.sampled_from(["/", "~", "～", "$", "HOME", "WHO", "{", "}", "x", "、", "／", "."]), max_size=7))
def test_no_expanded_path_starts_with_a_tilde_or_keeps_a_variable(pieces):
    try:
        path = str(expand_path("".join(pieces)))
    except Refusal:
        return
    assert not path.startswith(("~", "～")) and "$HOME" not in path and "${" not in path


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        *((f"operator: {text}", text) for text in ("007", "7", "no", "1:30", "1e3", "0x1F", "2027-01-04", "C#")),
        *((f"prompt: {text}", text) for text in ("Pick tomato#2", "摘番茄：红的，＃２", "Pay $HOME ${X}", "A “b” c")),
        ("prompt: 'Pick tomato #2: red'  # quoted", "Pick tomato #2: red"),
        ("prompt: “摘番茄”", "摘番茄"),
        ("prompt: |\n    Pick tomato #2", "Pick tomato #2"),
        ("prompt: Pick it  # 2 words", "Pick it"),
        ("prompt: Pick it. # for the policy", "Pick it."),
        ("prompt: 摘番茄  #给策略", "摘番茄"),
        ("operator: Li # who drives", "Li"),
        ("operator: &who Li\n  scene: *who", "Li"),
        ("scene: # none yet", ""),
        ("task_name: 2027 #\n  stride: 3 #30 Hz", "2027"),
    ],
)
def test_text_is_kept_as_it_was_meant(line, meant):
    assert getattr(load(line).recorder, line.partition(":")[0]) == meant


@pytest.mark.parametrize(
    "line",
    [
        *(f"prompt: Pick tomato {rest}" for rest in ("#2", " #2", "# 2", "#two", "# two", "no: 2", "now:")),
        *(f"scene: {text}" for text in ("#3", "[A] row", "*ripe* ones", "&row 3", "! wet", "!wet row", '"A" row')),
        *(f"scene: {text}" for text in ("> 5 cm", "- row 3", "@noon", "%5 ripe", "'tis wet", "{row} 3")),
        "operator: Li #2",
        "task_name: tomato #2",
        "data_root: ~/picks #2",
        "{prompt: Pick it, then place it}",
    ],
)
def test_text_that_yaml_would_cut_gets_a_message_that_says_to_quote_it(line):
    with pytest.raises(Refusal, match=r"rig\.yaml: line 2: .*in plain quotes"):
        load(line)


@pytest.mark.parametrize(
    "line", ["stride: ３", "prompt：摘番茄", "ｐrompt: x", "task_name: 番茄，红", "\u3000scene: x"]
)
def test_full_width_characters_are_named_where_they_do_not_belong(line):
    with pytest.raises(Refusal, match="full-width"):
        load(line)


def test_answers_to_init_may_come_from_a_chinese_input_method():
    assert ask("", "--mounting", "０，－９０，0。5", numbers) == [0, -90, 0.5]
    assert ask("", "--task", "“番茄” ", str) == "番茄"


@pytest.mark.parametrize(("typed", "meant"), [("007", "007"), ("no", "no"), ("“张三”", "张三"), ("a: b #2", "a: b #2")])
def test_label_passes_text_on_as_text(monkeypatch, typed, meant):
    seen = []
    monkeypatch.setattr("act_tools.label.label", lambda changes: seen.append(changes) or 0)
    act(monkeypatch, "label", "--operator", typed)
    assert seen == [{"operator": meant}]


def settings_in_node(arguments):
    context = rclpy.Context()
    context.init(args=arguments)
    node = Node("act_episode_recorder", context=context, automatically_declare_parameters_from_overrides=True)
    try:
        declare_settings(node, RecorderSettings)
        return read_settings(node, RecorderSettings)
    finally:
        node.destroy_node()
        context.shutdown()


def test_text_reaches_the_node_unchanged(ros_domain):
    rig = load("operator: 007\n  scene: no\n  task_name: 1e3\n  prompt: '\"摘\" #2: \\n 🍅'", record_act=True)
    [container] = [process for process in rig_processes(rig, Path.cwd()) if process.name == "container"]
    read = settings_in_node(container.command)
    assert (read.operator, read.scene, read.task_name, read.prompt) == ("007", "no", "1e3", '"摘" #2: \\n 🍅')


@pytest.mark.parametrize("override", ["operator:=007", "scene:=no", "task_name:=2027.10"])
def test_a_ros_parameter_that_ros_did_not_keep_as_text_is_refused(ros_domain, override):
    with pytest.raises(Refusal, match="not as text; put it in quotes"):
        settings_in_node(["--ros-args", "-p", override])
