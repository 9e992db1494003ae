"""Checks the C sources' includes against the table of folders in docs/design.md.

It also fails on any cycle of includes between modules. A module is a .c file with its .h.
"""

import posixpath
import re
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path, PurePosixPath

TABLE = "docs/design.md"
FREE_FOR_ALL = "include"
ROW = re.compile(r"^\| `([\w/]+)/` \|[^|]*\|([^|]*)\|$", re.M)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">]+)[">]', re.M)

# From each node to others, with the words that say why.
Graph = dict[str, dict[str, str]]


def read_table(root: Path) -> dict[str, list[str]]:
    """What each folder may include besides itself. `anything` allows all."""
    rows = ROW.findall((root / TABLE).read_text())
    return {folder: re.findall(r"[\w/]+", allowed) for folder, allowed in rows}


def folder_of(path: PurePosixPath, table: dict[str, list[str]]) -> str | None:
    """The innermost folder round a file that has a row."""
    return next((str(parent) for parent in path.parents if str(parent) in table), None)


def read_includes(
    root: Path, sources: list[PurePosixPath]
) -> dict[PurePosixPath, list[PurePosixPath]]:
    """Each file's includes of the project's own files."""
    known = set(sources)
    includes = {}
    for source in sources:
        names = INCLUDE.findall((root / source).read_text())
        on_path = (PurePosixPath(), PurePosixPath(FREE_FOR_ALL))
        places = {"<": on_path, '"': (source.parent, *on_path)}
        found = (posixpath.normpath(place / name) for mark, name in names for place in places[mark])
        includes[source] = sorted(known.intersection(map(PurePosixPath, found)))
    return includes


def cycle_through(start: str, graph: Graph) -> list[str]:
    """The shortest, which begins and ends with `start`; or an empty list."""
    paths, seen = [[start]], set()
    for path in paths:
        for node in sorted(graph.get(path[-1], {})):
            if node == start:
                return [*path, start]
            if node not in seen:
                seen.add(node)
                paths.append([*path, node])
    return []


def cycles_in(graph: Graph) -> Iterator[str]:
    """Takes out the shortest cycle until none is left, so that one fault is reported once."""
    while cycles := [cycle for start in sorted(graph) if (cycle := cycle_through(start, graph))]:
        shortest = min(cycles, key=len)
        yield "; ".join(graph[a].pop(b) for a, b in pairwise(shortest))


def find_faults(root: Path, sources: list[PurePosixPath]) -> list[str]:
    table = read_table(root)
    faults = [
        f"{TABLE}: there is no folder {name}/" for name in table if not (root / name).is_dir()
    ]
    for folder, allowed in table.items():
        unknown = [name for name in allowed if name not in table and name != "anything"]
        faults += [f"{TABLE}: {folder}/ may include '{name}', which has no row" for name in unknown]
    layers = {own: {other: f"{own} includes {other}" for other in table[own]} for own in table}
    faults += [f"{TABLE}: the table allows a cycle: {cycle}" for cycle in cycles_in(layers)]

    modules: Graph = {}
    for source, headers in read_includes(root, sources).items():
        own = folder_of(source, table)
        if own is None:
            faults.append(f"{source}: its folder has no row in {TABLE}")
            continue
        for header in headers:
            other = folder_of(header, table)
            if other not in (own, FREE_FOR_ALL, *table[own]) and "anything" not in table[own]:
                faults.append(f"{source} includes {header}, which {TABLE} does not allow")
            module, used = str(source.with_suffix("")), str(header.with_suffix(""))
            if used != module:
                modules.setdefault(module, {})[used] = f"{source} includes {header.name}"
    return faults + [f"a cycle: {cycle}" for cycle in cycles_in(modules)]


if __name__ == "__main__":
    # Takes the files, relative to the working directory, which is the root.
    faults = find_faults(Path(), [PurePosixPath(name) for name in sys.argv[1:]])
    sys.exit("\n".join(faults) or None)
