"""What makes two sweeps the same, so that one may resume the other."""

from pathlib import Path

from netsim.core.digests import digest
from netsim.core.errors import InputError
from netsim.core.files import input_files
from netsim.core.text import dotted
from netsim.results.folder import netsim_version
from netsim.scenario import Scenario
from netsim.study.job import Job
from netsim.study.points import Vary

Identity = dict[str, str]


def identify(base: Scenario, vary: Vary, job: Job) -> Identity:
    """A digest for each part, named as a message would. Files count by content, wherever they lie."""
    parts = dict(dotted(base.to_dict())) | {key: file.fingerprint() for key, file in input_files(base)}
    parts |= {
        "the varied values": vary,
        "the input files": list(job.fingerprints.values()),
        "the number of series kept": job.series_replications,
        "the version of netsim": netsim_version(),
    }
    parts |= {
        f"your {name} (its code, or a value that it uses)": vars(job.code)[name] for name in job.code.names()
    }
    parts |= {f"your metric {name!r}": measure for name, measure in job.measures.items()}
    if job.analyzes:
        parts["whether it analyzes"] = True
    return {name: digest(value) for name, value in parts.items()}


def check_same(ours: Identity, theirs: Identity, folder: Path) -> None:
    if changed := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
        raise InputError(
            f"{folder}: holds another sweep, which differs in {', '.join(changed[:4])}; undo the change to "
            "resume it, choose another folder, or start afresh with --overwrite (overwrite=True in Python)"
        )
