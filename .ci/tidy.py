"""Usage: tidy.py BUILD_DIR...

Runs clang-tidy on one unity source for each target, since nearly all its time goes to headers.
A source counts once, with the first target that compiles it. Sources that only nvcc compiles are
left out: clang 16 cannot parse CUDA 13.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Unit:
    path: Path
    flags: list[str]
    sources: list[str] = field(default_factory=list)


def parser_flags(words: list[str]) -> list[str]:
    flags = [word for word in words if word.startswith(("-I", "-D", "-std=", "-fopenmp"))]
    pairs = zip(words, words[1:])
    return flags + [f"-isystem{folder}" for word, folder in pairs if word == "-isystem"]


def sources_in(file: str) -> list[str]:
    """A unity build's file stands for those that it includes."""
    if "/Unity/" not in file:
        return [file]
    return re.findall(r'#include "(.+)"', Path(file).read_text())


def units_of(builds: list[Path]) -> list[Unit]:
    units: dict[Path, Unit] = {}
    seen: set[str] = set()
    for build in filter(Path.exists, builds):
        for entry in json.loads((build / "compile_commands.json").read_text()):
            words = shlex.split(entry["command"])
            target = re.search(r"CMakeFiles/([^/]+)\.dir/", entry["command"])
            sources = [source for source in sources_in(entry["file"]) if source not in seen]
            if not target or not sources or words[0].endswith("nvcc"):
                continue
            seen.update(sources)
            path = build / "lint" / f"{target[1]}.cpp"
            units.setdefault(path, Unit(path, parser_flags(words))).sources.extend(sources)
    return sorted(units.values(), key=lambda unit: -len(unit.sources))


def is_clean(unit: Unit) -> bool:
    unit.path.parent.mkdir(exist_ok=True)
    unit.path.write_text("".join(f'#include "{source}"\n' for source in unit.sources))
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    command = ["clang-tidy-16", *options, str(unit.path), "--", *unit.flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"{unit.path.stem}:\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def main() -> int:
    units = units_of([Path(build) for build in sys.argv[1:]])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(is_clean, units))
    print(f"clang-tidy: {clean} of {len(units)} targets clean")
    return 0 if units and clean == len(units) else 1


if __name__ == "__main__":
    sys.exit(main())
