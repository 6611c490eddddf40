"""`fewshot init`: a project of one's own, with the offline study to start from."""

import re
import shutil
import subprocess
from pathlib import Path

from pipeline.errors import UserError, listing
from pipeline.files import write_text

_PACKAGE = Path(__file__).parent
# A wheel carries these inside the package. In a checkout they lie beside it.
_TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent
_FILES = (
    *("dvc.yaml", "params.yaml", "data/README.md"),
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitattributes", ".gitignore"),
)


def init(folder: Path) -> None:
    """The project gets its own copy of the code, since DVC ties each result to its code."""
    if taken := [name for name in ("pipeline", *_FILES) if (folder / name).exists()]:
        raise UserError(f"{folder} already has {listing(taken)}. Choose a new folder.")
    if not shutil.which("git"):
        raise UserError("A project needs Git. Install it, and try again.")
    shutil.copytree(
        _PACKAGE, folder / "pipeline", ignore=shutil.ignore_patterns("__pycache__", "template")
    )
    for name in _FILES:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(_TEMPLATE / name, folder / name)
    for name, trim in (("params.yaml", _offline_only), (".dvc/config", _without_remote)):
        write_text(folder / name, trim((folder / name).read_text("utf-8")))
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    print(f"Made a project in {folder}. Run `dvc repro` there, then `mlflow ui`.")


def _without_remote(config: str) -> str:
    """Our remote is a folder in Git, which is no place for models of one's own images."""
    return re.sub(r"^ +remote = .*\n|^\['remote (?s:.*)", "", config, flags=re.MULTILINE)


def _offline_only(params: str) -> str:
    """Cut every entry but those of `glyphs`. As text, to keep the comments."""
    entry = r"^  (?!glyphs:)\w+:.*\n(?:    .*\n)+\n?"
    cut = re.sub(entry, "", params, flags=re.MULTILINE)
    cut = re.sub(r"^(searches|baselines|best):$", r"\1: {}\n", cut, flags=re.MULTILINE)
    return cut.replace("\nstudies:", "\n\nstudies:").replace(" docs/parameters.md", " The manual")
