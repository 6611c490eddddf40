"""The project's files as a commit has them, or as they are now."""

import subprocess
from pathlib import Path
from typing import Protocol

from pipeline.errors import UserError


class Files(Protocol):
    def list(self, folder: Path) -> list[Path]: ...

    def read(self, path: Path) -> bytes: ...


class Workspace:
    def list(self, folder: Path) -> list[Path]:
        return sorted(path for path in folder.rglob("*") if path.is_file())

    def read(self, path: Path) -> bytes:
        return path.read_bytes()


class Commit:
    def __init__(self, revision: str) -> None:
        try:
            found = _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except subprocess.CalledProcessError:
            raise UserError(
                f"Git has no commit {revision!r} here. Check the name, or `git fetch` it."
            ) from None
        self._hash = found.decode().strip()

    def list(self, folder: Path) -> list[Path]:
        names = _git("ls-tree", "-rz", "--name-only", self._hash, "--", folder.as_posix())
        return sorted(Path(name) for name in names.decode().split("\0") if name)

    def read(self, path: Path) -> bytes:
        """Empty if the commit has no such file."""
        return _git("show", f"{self._hash}:./{path.as_posix()}") if self.list(path) else b""


def _git(*arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], capture_output=True, check=True).stdout
