import runpy
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems need no packages")


@pytest.fixture
def script():
    return runpy.run_path(str(Path(__file__).parents[2] / "packaging" / "system_packages.py"))


def test_only_what_is_missing_is_asked_for(script, monkeypatch, tmp_path):
    script["LIBRARIES"].update({"libc.so.6": "libc6", "libabsent.so.1": "libabsent1"})
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "xvfb" not in script["missing_for_window"]()
    assert {"libabsent1", "xvfb", "pulseaudio"} <= set(script["missing_for_tests"]())
    assert "libc6" not in script["missing_for_tests"]()


def test_without_apt_the_packages_are_named_on_standard_error(script, monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("PATH", str(tmp_path))
    script["install"]([])
    assert capfd.readouterr() == ("", "")
    script["install"](["libportaudio2"])
    out, err = capfd.readouterr()
    assert (out, err.split()[-1]) == ("", "libportaudio2")
