"""One run of the benchmark: its repositories, and the interleaved timing of jobs in them."""

import hashlib
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bench import history, texts
from bench.history import Shape
from bench.sites import Call, Failure, Site, remove

Stage = Callable[[Site], None]


@dataclass(frozen=True)
class Job:
    """Commands that are timed as one, and how to know that they did their work."""

    stage: Stage | None  # None for Backlog.md's board
    calls: tuple[Call, ...]
    proof: Call | None = None  # of a job that writes: fails before it and passes after
    control: tuple[Stage, str] | None = None  # of a silent check: a fault, and the rule that must catch it
    is_self_timed: bool = False  # its output ends with its own seconds


@dataclass(frozen=True)
class Figure:
    seconds: float
    megabytes: float


class Bench:
    def __init__(self, cache: Path, env: dict[str, str], match: str = "") -> None:
        self.cache, self.env, self.match, self.runs = cache, env, match, 1
        self.sites: dict[str, Site] = {}

    def wants(self, label: str) -> bool:
        return self.match in label

    def measure(self, *jobs: tuple[Shape, Job]) -> list[Figure | None]:
        """The medians of each job, run in turn with the others. None for one that failed."""
        samples: list[list[Figure] | None] = [[] for _ in jobs]
        for _ in range(self.runs):
            for place, (shape, job) in enumerate(jobs):
                if (taken := samples[place]) is None:
                    continue
                try:
                    taken.append(self.run(shape, job, is_first=not taken))
                except Failure as failure:
                    print(f"FAILED: {failure}", file=sys.stderr)
                    samples[place] = None
        return [taken and _median(taken) for taken in samples]

    def run(self, shape: Shape, job: Job, is_first: bool = True) -> Figure:
        """One checked run, which leaves the site as it found it."""
        site = self.site(shape, job.stage)
        if is_first:
            _validate(site, job)
        try:
            outcomes = [site.run(call) for call in job.calls]
            if job.proof:
                site.run(job.proof)
        finally:
            if job.proof:
                site.restore()
        seconds = (
            float(outcome.output.split()[-1]) if job.is_self_timed else outcome.seconds
            for outcome in outcomes
        )
        return Figure(sum(seconds), max(outcome.megabytes for outcome in outcomes))

    def site(self, shape: Shape, stage: Stage | None) -> Site:
        name = f"{shape.name}.{stage.__name__}" if stage else f"t{shape.tasks}.backlog-md"
        if name not in self.sites:
            site = Site(self.cache / "sites" / name, self.env)
            if stage:
                site.restore(self.generated(shape))
                stage(site)
            else:
                remove(site.home)
                site.write(texts.peer_board(shape.tasks))
                site.run("git init --template= -b main")
            site.save()
            self.sites[name] = site
        return self.sites[name]

    def generated(self, shape: Shape) -> Path:
        """Built once, and again when the code or the file that it comes from changes."""
        sources = [Path(texts.__file__), Path(history.__file__), *filter(None, [shape.changelog])]
        stamp = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
        site = Site(self.cache / "generated" / shape.name, self.env)
        record = site.home / "stamp"
        if not record.exists() or record.read_text() != stamp:
            print(f"generating {site.path}", file=sys.stderr)
            remove(site.home)
            site.path.mkdir(parents=True)
            site.run("git init --template= -b main")
            # Housekeeping in the background would land in the time of some later command.
            site.run("git config gc.auto 0")
            importer = ["git", "fast-import", "--quiet"]
            with subprocess.Popen(importer, cwd=site.path, env=self.env, stdin=subprocess.PIPE) as git:
                git.stdin.writelines(piece.encode() for piece in history.stream(shape))
            if git.returncode:
                raise Failure(f"git fast-import failed in {site.path}")
            site.run("git pack-refs --all")
            site.run("git reset --hard")
            record.write_text(stamp)
        return site.home


def _validate(site: Site, job: Job) -> None:
    """A job's checks must be able to fail."""
    if job.proof and site.passes(job.proof):
        raise Failure(f"`{job.proof.command}` in {site.path} passes before the work that it is to prove")
    if job.control:
        spoil, rule = job.control
        try:
            spoil(site)
            site.run(replace(job.calls[0], status=None, says=rf"error {rule}\b"))
        finally:
            site.restore()


def _median(samples: list[Figure]) -> Figure:
    return Figure(
        statistics.median(sample.seconds for sample in samples),
        statistics.median(sample.megabytes for sample in samples),
    )
