"""The standalone application's entry point. It adapts the process to being frozen, then runs as usual."""

import ctypes.util
import os
import sys
from pathlib import Path

import platformdirs

from audiosearch.__main__ import main


def prepare() -> None:
    # The program's folder may be read-only, and writing into a signed one would break its signature.
    cache = platformdirs.user_cache_path("AudioSearch", appauthor=False) / "kernels"
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache))
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # its worker processes would launch the application again
    sys.dont_write_bytecode = True
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # a windowed program on Windows
            setattr(sys, stream, open(os.devnull, "w"))  # noqa: SIM115
    if sys.platform == "linux":
        _use_bundled_portaudio()
        # Programs that we start, such as the file manager, must load the system's libraries, not ours.
        os.environ["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH_ORIG", "")


def _use_bundled_portaudio() -> None:
    """sounddevice asks `find_library`, which knows only the system's libraries."""
    bundled = Path(__file__).with_name("libportaudio.so.2")
    find_library = ctypes.util.find_library
    ctypes.util.find_library = lambda name: str(bundled) if name == "portaudio" else find_library(name)


if __name__ == "__main__":
    prepare()
    main()
