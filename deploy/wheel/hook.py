"""Puts the toolsift binary in a wheel, as a script that pip installs on the PATH.

`pip install` compiles the binary. `make dist` has already done that, and gives its path in WHEEL_BINARY,
its version in WHEEL_VERSION, and its platform in GOOS and GOARCH.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

ROOT = Path(__file__).parents[2]

# The binary is static, so one serves glibc and musl. Go 1.26 needs macOS 12.
TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


def run(*command: str) -> str:
    """Returns the output of a command that is run at the root of the source."""
    environment = {**os.environ, "CGO_ENABLED": "0"}
    return subprocess.check_output(command, cwd=ROOT, env=environment, encoding="utf-8").strip()


def source_version() -> str:
    """Returns what the binary calls its version, by the Makefile's rule."""
    if version := os.environ.get("WHEEL_VERSION"):
        return version
    if (ROOT / ".git").exists() and shutil.which("git"):
        return run("git", "describe", "--tags", "--always", "--dirty")
    return "dev"


def python_version(version: str) -> str:
    """Respells a version as PEP 440 demands: v1.2.3-4-gabc becomes 1.2.3+4.gabc, and a bare commit abc 0+abc."""
    tag = re.match(r"v?(\d+(?:\.\d+)+(?:-?(?:alpha|beta|rc)\.?\d+)?)", version)
    release, rest = (tag[1], version[tag.end() :]) if tag else ("0", version)
    local = ".".join(re.findall(r"[A-Za-z0-9]+", rest))
    return f"{release}+{local}" if local else release


def third_party_licenses() -> str:
    """Returns the licences and notices of Go and of every module that is linked into the binary."""
    template = "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}"
    modules = set(run("go", "list", "-deps", "-f", template, "./cmd/proxy").splitlines()) - {""}
    texts = []
    for line in [f"Go {run('go', 'env', 'GOROOT')}", *sorted(modules)]:
        name, folder = line.split(" ", 1)
        for file in sorted(Path(folder).iterdir()):
            if file.is_file() and re.search(r"LICEN[CS]E|COPYING|NOTICE|PATENTS", file.name.upper()):
                texts.append(f"==== {name}: {file.name}\n\n{file.read_text('utf-8', 'replace')}")
    return "\n".join(texts)


class BinaryHook(BuildHookInterface[Any]):
    """Adds the binary and its licences to the wheel, and tags the wheel with the binary's platform."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise SystemExit("Building toolsift needs Go (https://go.dev/dl/). A wheel from `make dist` does not.")
        self.scratch = tempfile.TemporaryDirectory()  # It lasts as long as the hook, which outlives the build.
        system, processor = run("go", "env", "GOOS", "GOARCH").split()
        name = "toolsift.exe" if system == "windows" else "toolsift"

        binary = os.environ.get("WHEEL_BINARY")
        if not binary:
            binary = str(Path(self.scratch.name, name))
            flags = f"-s -w -X main.version={source_version()}"
            run("go", "build", "-trimpath", "-ldflags", flags, "-o", binary, "./cmd/proxy")
        licenses = Path(self.scratch.name, "THIRD_PARTY_LICENSES")
        licenses.write_text(third_party_licenses(), "utf-8")

        build_data["shared_scripts"][binary] = name
        build_data["force_include"][str(licenses)] = (
            f"toolsift-{self.metadata.version}.dist-info/licenses/{licenses.name}"
        )
        build_data["tag"] = "py3-none-" + (TAGS.get(f"{system}/{processor}") or next(platform_tags()))
        build_data["pure_python"] = False
