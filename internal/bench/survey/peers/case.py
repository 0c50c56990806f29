"""What the peers of every area use: a case's inputs, and the list of peers."""
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse


class Case:
    """The inputs that a case shared, as attributes. Each is read once, so name it before the timed function."""

    def __init__(self, name: str, size: str, folder: str, values: dict[str, Any]) -> None:
        self.name, self.size, self.folder, self.values = name, size, Path(folder), values

    def path(self, name: str) -> str:
        return str(self.folder / name)

    def __getattr__(self, name: str) -> Any:
        if name in self.values:
            value = self.values[name]
        elif f"{name}.dim" in self.values:
            offsets, columns, values = (np.load(self.path(f"{name}.{part}.npy")) for part in ("offsets", "columns", "values"))
            value = sparse.csr_matrix((values, columns, offsets.astype("i4")), (len(offsets) - 1, self.values[f"{name}.dim"]))
        else:
            value = np.load(self.path(f"{name}.npy"))
        setattr(self, name, value)
        return value


@dataclass
class Peer:
    """One way to do a case's work. Quality scores what run returned, as the case scores its own answer."""

    name: str
    run: Callable[[], Any]
    quality: Callable[[Any], float] | None = None


Maker = Callable[[Case], Iterator[Peer]]
MAKERS: list[tuple[str, Maker]] = []


def peers_of(pattern: str) -> Callable[[Maker], Maker]:
    """Registers a generator of the peers of the cases whose whole names match a regular expression."""

    def register(make: Maker) -> Maker:
        MAKERS.append((pattern, make))
        return make

    return register
