"""The files that scenarios name, as they were when a run began. A result keeps copies of them."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from netsim.core.files import InputFile, input_files
from netsim.scenario import Scenario


class Inputs(NamedTuple):
    files: dict[str, bytes]  # by relative path
    overrides: list[dict[str, str]]  # for each scenario, those that name the copies

    def write_to(self, folder: Path) -> None:
        for name, contents in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(contents)

    def changed_files(self, number: int, scenario: Scenario) -> list[InputFile]:
        """Of the scenario that was read as this number: those that no longer hold the same."""
        return [
            file
            for key, file in input_files(scenario)
            for name, contents in file.contents().items()
            if self.files.get(self.overrides[number][key].removesuffix(file.local_name) + name) != contents
        ]


def read_inputs(scenarios: Iterable[Scenario]) -> Inputs:
    """Each file is read once, and placed by the first key that names it."""
    files: dict[str, bytes] = {}
    names: dict[InputFile, str] = {}
    uses: Counter[str] = Counter()

    def name_of(key: str, file: InputFile) -> str:
        if file not in names:
            uses[key] += 1
            place = f"inputs/{key}" + f"-{uses[key]}" * (uses[key] > 1)
            files.update({f"{place}/{name}": contents for name, contents in file.contents().items()})
            names[file] = f"{place}/{file.local_name}"
        return names[file]

    return Inputs(files, [{key: name_of(key, file) for key, file in input_files(own)} for own in scenarios])
