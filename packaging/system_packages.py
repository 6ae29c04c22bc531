"""What Linux must supply beside Python. On Windows and macOS the wheels carry everything."""

import ctypes
import glob
import os
import shutil
import subprocess
import sys

# Each library that Qt or sounddevice loads, and the Debian package that has it.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libgthread-2.0.so.0": "libglib2.0-0",
    "libportaudio.so.2": "libportaudio2",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
TEST_PROGRAMS = {
    "Xvfb": "xvfb",
    "xauth": "xauth",
    "xdotool": "xdotool",
    "pulseaudio": "pulseaudio",
    "parec": "pulseaudio-utils",
}
BUILD_PROGRAMS = {"objdump": "binutils"}


def missing_for_window() -> list[str]:
    if sys.platform != "linux":
        return []
    missing = [package for library, package in LIBRARIES.items() if not _loads(library)]
    return missing if _alsa_plugin("pulse") or _alsa_plugin("pipewire") else [*missing, "libasound2-plugins"]


def missing_for_tests() -> list[str]:
    bridge = ["libasound2-plugins"] if sys.platform == "linux" and not _alsa_plugin("pulse") else []
    return sorted({*missing_for_window(), *_missing_programs(TEST_PROGRAMS), *bridge})


def missing_for_building() -> list[str]:
    return missing_for_window() + _missing_programs(BUILD_PROGRAMS)


def install(packages: list[str]) -> None:
    """With apt, through sudo unless run as root. Otherwise name the packages and go on without them."""
    if not packages:
        return
    names = " ".join(packages)
    sudo = ["sudo"] if os.geteuid() else []
    if all(map(shutil.which, [*sudo, "apt-get"])):
        print(f"Installing system packages: {names}", file=sys.stderr)
        apt = [
            *sudo,
            "env",
            "DEBIAN_FRONTEND=noninteractive",
            "apt-get",
            "-q",
            "-o",
            "DPkg::Lock::Timeout=120",
        ]
        subprocess.run([*apt, "update"], stdout=sys.stderr)
        command = [*apt, "install", "--yes", "--no-remove", "--no-install-recommends", *packages]
        if not subprocess.run(command, stdout=sys.stderr).returncode:
            return
    print(f"Please install these Debian packages, or your system's equivalents: {names}", file=sys.stderr)


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _alsa_plugin(server: str) -> bool:
    name = f"alsa-lib/libasound_module_pcm_{server}.so"
    return any(glob.glob(f"{folder}/{name}") for folder in ("/usr/lib*", "/usr/lib/*-linux-gnu*"))


def _missing_programs(programs: dict[str, str]) -> list[str]:
    wanted = programs if sys.platform == "linux" else {}
    return [package for program, package in wanted.items() if not shutil.which(program)]
