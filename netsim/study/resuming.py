"""A sweep's folder, from the first run to the finished result."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

import pyarrow.compute as pc

from netsim.core.digests import digest
from netsim.results.folder import LOGS, Draft, read_manifest
from netsim.scenario.loading import MANIFEST
from netsim.study.identity import Identity, check_same
from netsim.study.journal import Journal
from netsim.study.ledger import OWN_COLUMNS, Batch
from netsim.study.saving import open_study
from netsim.study.study import Study


class SweepFolder:
    """A finished result stays whole until the one that extends or replaces it is complete."""

    def __init__(self, path: Path, identity: Identity, overwrite: bool) -> None:
        self.path, self._identity, self._overwrite = path, identity, overwrite
        Draft(path, overwrite=True).discard()  # refuses a folder that cannot take a result
        self.journal = Journal(path)
        self.earlier: Study | None = None  # the same sweep, finished before
        self.nothing_unfinished = False

    def inspect(self) -> None:
        header = self.journal.read_header()
        self.nothing_unfinished = header is None
        if self._overwrite:
            return
        if header:
            check_same(self._identity, header["identity"], self.path)
        if (self.path / MANIFEST).exists():
            theirs = read_manifest(self.path).get("identity")
            if theirs == self._identity:
                self.earlier = open_study(self.path)
            elif not (header and header["replaces"] == self._result_digest()):
                check_same(self._identity, theirs or self._identity, self.path)
                Draft(self.path, overwrite=False)

    def resume(self) -> Iterator[Batch]:
        """The runs that need not run again. Failed ones are tried anew, as their cause may have passed."""
        self._replaces = self._result_digest()
        if self._overwrite or self.nothing_unfinished:
            header = {"identity": self._identity, "replaces": self._replaces}
            self.journal.begin(header, _batches_of(self.earlier) if self.earlier else ())
            self.nothing_unfinished = False
        if self._overwrite:
            for manifest in list(self.path.glob(f"{LOGS}/point_*/replication_*/{MANIFEST}")):
                shutil.rmtree(manifest.parent)
        for batch in self.journal.batches():
            yield batch._replace(runs=batch.runs.filter(pc.field("error").is_null()))

    def publish(self, study: Study) -> None:
        study.publish(Draft(self.path, overwrite=self._result_digest() == self._replaces))
        self.nothing_unfinished = True

    def _result_digest(self) -> str | None:
        return digest(read_manifest(self.path)) if (self.path / MANIFEST).exists() else None


@contextlib.contextmanager
def sweep_folder(path: Path, identity: Identity, overwrite: bool) -> Iterator[SweepFolder]:
    folder = SweepFolder(path, identity, overwrite)
    try:
        folder.inspect()
        yield folder
    finally:
        folder.journal.close(remove=folder.nothing_unfinished)


def _batches_of(study: Study) -> Iterator[Batch]:
    tables = study.stored_tables()
    for point, metrics in enumerate(study.record.metrics):
        own = {name: table.filter(pc.field("point") == point) for name, table in tables.items()}
        yield Batch(point, own["runs"].select([*OWN_COLUMNS, *metrics]), own.get("series"))
