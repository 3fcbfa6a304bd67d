import subprocess
import sys

import pytest

from act_dataset.quality.limits import QualityLimits
from act_lifecycle.settings import BadSetting, validate
from act_recorder_lifecycle.settings import RecorderSettings


@pytest.mark.parametrize("name", ["", ".", "..", "../up", "a/b", "a\\b", "a b", "a\nb", "-rf", "a:b", "x" * 101])
def test_a_task_name_must_be_one_plain_folder_name(name):
    with pytest.raises(BadSetting, match=r"task_name: .* is not one folder name"):
        validate(RecorderSettings, {"task_name": name})


@pytest.mark.parametrize("name", ["番茄采摘", "pick-v1.2", "2027"])
def test_a_task_may_be_named_in_any_script(name):
    assert validate(RecorderSettings, {"task_name": name}).task_folder.name == name


def test_settings_need_no_ros_and_the_node_no_h5py_until_it_is_configured():
    code = (
        "import sys, act_recorder_lifecycle.settings; assert 'rclpy' not in sys.modules\n"
        "import act_recorder_lifecycle.node; assert 'h5py' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_each_quality_limit_is_a_described_and_bounded_setting_that_reaches_the_file():
    assert RecorderSettings().limits == QualityLimits.from_attributes({})
    for name, default in vars(QualityLimits()).items():
        assert RecorderSettings.model_fields[name].description
        assert validate(RecorderSettings, {name: default * 2}).limits.to_attributes()[f"limit_{name}"] == default * 2
        with pytest.raises(BadSetting, match=f"{name}: got -1; it should be greater"):
            validate(RecorderSettings, {name: -1})
