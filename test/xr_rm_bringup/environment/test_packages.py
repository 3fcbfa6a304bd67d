"""`act setup` adds what is missing and changes nothing else. Real pip, on small wheels in a folder."""

import subprocess
import sys
import zipfile

import pytest

from act_lifecycle.errors import Refusal
from xr_rm_bringup.environment import packages
from xr_rm_bringup.environment.prepare import add_missing
from xr_rm_bringup.environment.requirements import compare, read_requirements


def write_wheel(folder, name, version, needs=None):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel.writestr(f"{info}/METADATA", metadata + (f"Requires-Dist: {needs}\n" if needs else ""))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """An environment with base 1.0. The newest arm needs base 2, and so does every camera."""
    folder = tmp_path_factory.mktemp("番茄 env")
    for wheel in [("base", "1.0"), ("base", "2.0"), ("arm", "1.0", "base"), ("arm", "2.0", "base>=2"), ("sdk", "1.0")]:
        write_wheel(folder, *wheel)
    write_wheel(folder, "camera", "1.0", "base>=2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", folder.as_uri())
        patch.setattr(packages, "_OLDEST_PIP", "1")  # no newer pip can be downloaded here
        subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
        subprocess.run([folder / "env/bin/python", "-m", "pip", "install", "base==1.0"], check=True)
        yield folder / "env/bin/python"


@pytest.fixture
def required(tmp_path):
    def parse(*lines):
        (tmp_path / "requirements.txt").write_text("\n".join(lines))
        return read_requirements(tmp_path / "requirements.txt")

    return parse


def test_a_library_is_added_in_the_version_that_suits_those_installed(python, required):
    before = packages.installed_versions(python, [])
    add_missing(python, required("arm>=1"))
    assert packages.installed_versions(python, []) == before | {"arm": "1.0"}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (("base>=1.5", "sdk>=1"), r"too old .* base 1.0 \(need 1.5\). Nothing was changed"),
        (("sdk>=1", "camera>=1"), "pip failed .* no installed version was changed"),
    ],
)
def test_what_needs_an_upgrade_changes_nothing(python, required, lines, cause):
    before = packages.installed_versions(python, [])
    with pytest.raises(Refusal, match=cause):
        add_missing(python, required(*lines))
    assert packages.installed_versions(python, []) == before


def test_an_sdk_that_was_built_from_source_is_not_overwritten(python, required, capsys):
    [module] = [folder / "sdk.py" for folder in python.parents[1].glob("lib/*/site-packages")]
    module.write_text("mine = True")
    add_missing(python, required("sdk>=1"))
    assert module.read_text() == "mine = True"
    module.unlink()
    assert "Keeping sdk, whose version is unknown" in capsys.readouterr().out


def test_numpy_2_is_kept_and_gets_a_placo_that_suits_it():
    requirements = read_requirements()
    assert "placo>=0.6.5,<0.6.6" in compare(requirements, {"numpy": "1.26.0"}).missing
    comparison = compare(requirements, {"numpy": "2.2.6", "jinja2": "3.0", "scipy": "1.9.3", "av": "12.0.0rc1"})
    assert {"placo>=0.6.5", "robotic-arm==1.1.6"} <= set(comparison.missing)
    assert [each.name for each in comparison.newer] == ["numpy"]
    assert [each.name for each in comparison.too_old] == ["scipy"]
