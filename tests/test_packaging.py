import shutil
import subprocess
import sys
import zipfile

from study import ROOT


def test_the_wheel_holds_every_source_file_under_one_name(tmp_path):
    packages = [path.parent for path in ROOT.glob("*/__init__.py")]
    source = tmp_path / "source"
    for package in packages:
        shutil.copytree(
            package, source / package.name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("__init__.py", "py.typed"):
        shutil.copy(ROOT / name, source)
    expected = {f"firstlight/{p.relative_to(source)}" for p in source.rglob("*") if p.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)

    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True, cwd=tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name for name in names if ".dist-info/" not in name} == expected
    assert sum(path.stat().st_size for path in ROOT.glob("models/weights/*/*")) < 50e6
