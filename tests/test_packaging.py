"""What the wheel and the sdist hold. `check` also installs the wheel in a clean environment and runs the demo."""

import json
import re
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from typer.testing import CliRunner

from mmf.cli import app

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    (built,) = SdistBuilder(str(ROOT)).build(directory=str(folder))
    with tarfile.open(built) as archive:
        archive.extractall(folder, filter="data")
    return Path(built.removesuffix(".tar.gz"))


def test_the_sdist_holds_only_the_project(source):
    folders = {"mmf", "docs", "recipes", "tests"}
    files = {"README.md", "CHANGELOG.md", "LICENSE", "PKG-INFO", "pyproject.toml", "check", ".gitignore"}
    assert {path.name for path in source.iterdir()} == folders | files
    assert not [*source.glob("*/**/.*"), *source.rglob("__pycache__")]


def test_a_wheel_from_the_sdist_holds_the_code_its_data_and_its_credits(source, tmp_path):
    (built,) = WheelBuilder(str(source)).build(directory=str(tmp_path))
    with zipfile.ZipFile(built) as wheel:
        names = set(wheel.namelist())
        expected = {"mmf/py.typed", "mmf/models/CREDITS.md", "mmf/samples/manifest.csv"}
        expected |= {
            f"mmf/samples/{name}"
            for name in re.findall(r"[\w-]+\.wav", wheel.read("mmf/samples/manifest.csv").decode())
        }
        expected |= {"mmf/models/lexicon/LICENSE", "mmf/corpora/coffee.gram"}
        expected |= {f"mmf/samples/commands/{path.name}" for path in (ROOT / "mmf/samples/commands").iterdir()}
        for folder in (ROOT / "mmf/models").glob("*/"):
            for name, digest in json.loads(wheel.read(f"mmf/models/{folder.name}/manifest.json"))["files"].items():
                suffix = "safetensors" if name == "arrays" else "onnx"
                expected |= {
                    f"mmf/models/{folder.name}/{each}" for each in ("manifest.json", f"{name}-{digest[:12]}.{suffix}")
                }
    expected |= {path.relative_to(source).as_posix() for path in source.glob("mmf/**/*.py")}
    information = f"snc_mmf-{PROJECT['version']}.dist-info/"
    assert {name for name in names if not name.startswith(information)} == expected
    assert {f"{information}licenses/LICENSE", f"{information}licenses/mmf/models/CREDITS.md"} <= names


def test_every_import_is_declared():
    code = "\n".join(path.read_text() for path in ROOT.glob("mmf/**/*.py"))
    imported = re.findall(r"(?m)^ *(?:import (\w+)[\w.]*(?: as \w+)?$|from (\w+)[\w.]* import )", code)
    modules = {one or other for one, other in imported} - sys.stdlib_module_names - {"mmf"}
    requirements = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["train"]
    declared, homes = {re.match(r"[\w-]+", each)[0] for each in requirements}, packages_distributions()
    assert {"llvmlite", "sklearn"} <= modules
    assert [module for module in modules if not declared.intersection(map(str.lower, homes.get(module, ())))] == []


def test_one_version_everywhere():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"mmf {PROJECT['version']}\n"
    assert f"## {PROJECT['version']}" in (ROOT / "CHANGELOG.md").read_text()
