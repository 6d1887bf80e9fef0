"""The files that scenarios name, of which a result keeps copies."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from netsim.core.files import InputFile, input_files
from netsim.scenario import Scenario


def fingerprints(scenarios: Iterable[Scenario]) -> dict[InputFile, str]:
    files = dict.fromkeys(file for scenario in scenarios for _, file in input_files(scenario))
    return {file: file.fingerprint() for file in files}


def copy_inputs(scenarios: Iterable[Scenario], folder: Path) -> list[dict[str, str]]:
    """Copy each file once. Returns each scenario's overrides that name the copies, relative to `folder`."""
    copies: dict[InputFile, str] = {}
    uses: Counter[str] = Counter()

    def copy(key: str, file: InputFile) -> str:
        if file not in copies:
            uses[key] += 1
            place = f"inputs/{key}" + f"-{uses[key]}" * (uses[key] > 1)
            (folder / place).mkdir(parents=True)
            copies[file] = f"{place}/{file.copy_to(folder / place)}"
        return copies[file]

    return [{key: copy(key, file) for key, file in input_files(scenario)} for scenario in scenarios]
