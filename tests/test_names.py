"""One name, one thing."""

import ast
from collections import defaultdict
from pathlib import Path

import mmf


def test_no_two_public_classes_share_a_name():
    package, homes = Path(mmf.__file__).parent, defaultdict(list)
    for path in sorted(package.rglob("*.py")):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(path.relative_to(package).as_posix())
    assert "Recognizer" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
