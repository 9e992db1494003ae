"""Gathers the licences of what a package bundles: a folder for each project, and an index."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# What auditwheel adds to the name of a library that it bundles.
HASH = re.compile(r"-[0-9a-f]{8}(?=\.)")


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    terms: str
    origin: str
    texts: tuple[Path, ...]
    """The folders of its licences."""
    libraries: frozenset[str]


def licence_folders(package: Path) -> tuple[Path, ...]:
    return (*package.glob("info/licenses"), *package.glob("share/licenses"))


def conda_projects(prefix: Path) -> list[Project]:
    records = [json.loads(path.read_text()) for path in (prefix / "conda-meta").glob("*.json")]
    return [
        Project(
            record["name"],
            record["version"],
            record["license"],
            f"conda-forge, build {record['build']}",
            licence_folders(Path(record["extracted_package_dir"])),
            frozenset(file.removeprefix("lib/") for file in record["files"]),
        )
        for record in records
    ]


def query(*words: str) -> str:
    return subprocess.check_output(["dpkg-query", *words], text=True)


def debian_project(name: str) -> Project:
    version = query("--show", "--showformat=${Version}", name)
    texts = tuple(path.parent for path in Path("/usr/share/doc").glob(f"{name}/copyright"))
    return Project(name, version, "see its folder", "Debian", texts, frozenset())


def owner_of(library: Path, known: list[Project]) -> Project:
    name = HASH.sub("", library.name)
    owner = next((each for each in known if name in each.libraries), None)
    return owner or debian_project(query("--search", f"*/{name}").partition(":")[0])


def copy_texts(project: Project, folder: Path) -> None:
    if not project.texts:
        sys.exit(f"error: {project.name}'s licence is missing. Remove .deps, and try again")
    for texts in project.texts:
        shutil.copytree(texts, folder, ignore=shutil.ignore_patterns("*.gz"), dirs_exist_ok=True)


def write(projects: set[Project], folder: Path) -> None:
    lines = [
        "Lockstep bundles these projects. Each origin publishes the source of its builds.",
        "",
        "| project | version | licence | origin |",
        "|---|---|---|---|",
    ]
    folder.mkdir(parents=True)
    for project in sorted(projects, key=lambda each: each.name):
        copy_texts(project, folder / project.name)
        lines.append(f"| {project.name} | {project.version} | {project.terms} | {project.origin} |")
    (folder / "README.md").write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, required=True)
    parser.add_argument("--conda", type=Path, nargs="+", required=True, help="environments")
    parser.add_argument("--packages", nargs="+", required=True, help="of those environments")
    parser.add_argument("--libraries", type=Path, nargs="+", required=True)
    parser.add_argument("--debian", nargs="*", default=[], help="more packages, of the system")
    options = parser.parse_args()
    known = [project for prefix in options.conda for project in conda_projects(prefix)]
    by_name = {project.name: project for project in known}
    projects = {by_name[name] for name in options.packages}
    projects |= {debian_project(name) for name in options.debian}
    write(projects | {owner_of(library, known) for library in options.libraries}, options.into)


if __name__ == "__main__":
    main()
