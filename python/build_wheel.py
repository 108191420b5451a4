"""The build backend (PEP 517): a wheel of src/ingot and the Go library.

The wheel serves every version of Python, and building it needs no Python package. There is no source
distribution, since the library is made of the other modules of the checkout.

pip's --config-settings may give tags, Go's build tags; version; and notices, a file of other projects' licences.
"""

import base64
import hashlib
import os
import shutil
import subprocess
import tempfile
import tomllib
import zipfile
from pathlib import Path

HERE = Path(__file__).parent

# For Go's name of each platform, the wheel's name of it and the library's extension.
PLATFORMS = {
    "linux/amd64": ("linux_x86_64", ".so"),
    "linux/arm64": ("linux_aarch64", ".so"),
    "darwin/amd64": ("macosx_12_0_x86_64", ".dylib"),
    "darwin/arm64": ("macosx_12_0_arm64", ".dylib"),
    "windows/amd64": ("win_amd64", ".dll"),
}


class UnsupportedOperation(Exception):
    """PEP 517's name for a hook that cannot work."""


def go(*arguments: str) -> str:
    if shutil.which("go") is None:
        raise SystemExit("ingot is built with Go, which is not on PATH; get it from https://go.dev/dl")
    environment = {"MACOSX_DEPLOYMENT_TARGET": "12.0", **os.environ, "CGO_ENABLED": "1", "GOWORK": "off"}
    done = subprocess.run(["go", *arguments], cwd=HERE, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SystemExit(f"go {arguments[0]} failed, as it says above; it needs a C compiler and the whole checkout")
    return done.stdout


def compile_library(tags: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "libingot")
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", f"-tags={tags}"]
        go("build", *flags, "-o", str(library), "./libingot")
        return library.read_bytes()


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    settings = config_settings or {}
    project = tomllib.loads((HERE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    version = settings.get("version", project["version"])
    target = "/".join(go("env", "GOOS", "GOARCH").split())
    if target not in PLATFORMS:
        raise SystemExit(f"ingot has no wheel for {target}; it has for {', '.join(PLATFORMS)}")
    platform, extension = PLATFORMS[target]

    source, info, tag = HERE / "src/ingot", f"ingot-{version}.dist-info", f"py3-none-{platform}"
    files = {f"ingot/{path.name}": path.read_bytes() for path in sorted([*source.glob("*.py"), source / "py.typed"])}
    files["ingot/_version.py"] = f"__version__ = {version!r}\n".encode()
    files[f"ingot/libingot{extension}"] = compile_library(settings.get("tags", "gpu"))
    licenses = {"LICENSE": HERE.parent / "LICENSE"}
    if "notices" in settings:
        licenses["NOTICES"] = Path(settings["notices"])
    files |= {f"{info}/licenses/{name}": path.read_bytes() for name, path in licenses.items()}
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.4\nName: ingot\nVersion: {version}\nSummary: {project['description']}\n"
        f"Requires-Python: {project['requires-python']}\n" + "".join(f"License-File: {name}\n" for name in licenses)
    ).encode()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: ingot\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    files[f"{info}/RECORD"] = ("".join(record_line(*file) for file in files.items()) + f"{info}/RECORD,,\n").encode()

    name = f"ingot-{version}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)  # It has a fixed date, so that equal sources give equal wheels.
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    raise UnsupportedOperation("ingot has no source distribution; build a wheel from the checkout")
