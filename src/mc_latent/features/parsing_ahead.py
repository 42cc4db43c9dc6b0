"""Parse the coming questions on a second core, while this one computes features and scores.

spaCy holds Python's lock, so a thread gains nothing. The worker is a fork, as a DataLoader's is:
it starts in milliseconds with the parser already loaded, and never imports the user's script. It
runs only the built-in parser, and whatever it fails to deliver is parsed here.
"""

import gc
import os
import signal
import sys
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn

from mc_latent.data import Example
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor, Ready
from mc_latent.text.document import Document
from mc_latent.text.spacy_annotator import SpacyAnnotator
from mc_latent.text.spacy_pipeline import load_pipeline

CHUNKS_AHEAD = 3
MIN_CHARACTERS = 20_000
"""About half a second of parsing. Less does not repay a fork."""
_PATIENCE_SECONDS = 60

Parse = Callable[..., list[Document]]


@dataclass
class _Job:
    """One call of the parser, as the extractor would have made it."""

    texts: list[str]
    one_sentence: bool
    future: Future[list[Document]] | None = None
    documents: list[Document] | None = None

    def run(self, parse: Parse) -> list[Document]:
        return parse(self.texts, one_sentence=self.one_sentence)


def parsing_ahead(
    extractor: Extractor, chunks: Iterable[list[Example]], is_wanted: bool
) -> Generator[tuple[list[Example], Ready], None, None]:
    """Each chunk, with what is parsed of its questions' `canonical` forms."""
    if not (is_wanted and type(extractor.annotator) is SpacyAnnotator and _has_spare_core()):
        yield from ((chunk, {}) for chunk in chunks)
        return
    planned, parse = _planned(extractor, chunks), extractor.parser
    window: deque[tuple[list[Example], list[_Job]]] = deque()
    error = submit = None
    with ExitStack() as worker:
        while True:
            try:
                while len(window) <= CHUNKS_AHEAD and (entry := next(planned, None)):
                    window.append(entry)
            except Exception as raised:  # The questions before a bad row are still answered.
                error = raised
            if not window:
                break
            jobs = [job for _, jobs in window for job in jobs]
            if not submit and sum(len(text) for job in jobs for text in job.texts) > MIN_CHARACTERS:
                load_pipeline(extractor.annotator.model)
                with suppress(OSError):  # The system has no process or memory to spare.
                    submit = worker.enter_context(_worker(parse))
            for job in jobs:
                job.future = job.future or (submit and submit(job))
            chunk, needed = window.popleft()
            ready = {
                (text, job.one_sentence): document
                for job in needed
                for text, document in zip(job.texts, _finish(job, jobs, parse), strict=False)
            }
            if not window:  # A caller need not ask for more after the last answer.
                worker.close()
            yield chunk, ready
    if error:
        raise error


def _has_spare_core() -> bool:
    """Only Linux's libraries are safe to fork. A sweep's job is held to one thread."""
    is_held = os.environ.get("OMP_NUM_THREADS") == "1"
    return sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1 and not is_held


def _planned(
    extractor: Extractor, chunks: Iterable[list[Example]]
) -> Iterator[tuple[list[Example], list[_Job]]]:
    last: list[str] = []
    for chunk in chunks:
        passages, phrases = extractor.unparsed([canonical(example)[0] for example in chunk])
        # A passage whose questions run on from the last chunk will be remembered by then.
        unseen, last = [text for text in passages if text not in last], passages[-1:]
        yield chunk, [_Job(unseen, one_sentence=False), _Job(phrases, one_sentence=True)]


def _finish(job: _Job, jobs: Sequence[_Job], parse: Parse) -> list[Document]:
    """The job's documents, or none. Sooner than wait, take over jobs that are not yet begun."""
    if job.future is None:
        return []
    for other in jobs:
        if job.future.done():
            break
        if other.documents is None and other.future and other.future.cancel():
            other.documents = other.run(parse)
    if job.documents is None:
        with suppress(EOFError, OSError):  # The worker has died, or hangs.
            return job.future.result()
    return job.documents or []


@contextmanager
def _worker(parse: Parse) -> Iterator[Callable[[_Job], Future[list[Document]]]]:
    ours, theirs = Pipe()
    # Python warns that another thread may hold a lock. Then the worker hangs, and is given up.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if (process := os.fork()) == 0:
            _serve(theirs, parse)
    theirs.close()

    def ask(job: _Job) -> list[Document]:
        ours.send((job.texts, job.one_sentence))
        if not ours.poll(_PATIENCE_SECONDS):
            os.kill(process, signal.SIGKILL)
        return ours.recv()

    with ours, ThreadPoolExecutor(1, "parsing ahead") as courier:
        try:
            yield lambda job: courier.submit(ask, job)
        finally:
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
            courier.shutdown(cancel_futures=True)
            with suppress(ChildProcessError):
                os.waitpid(process, 0)


def _serve(connection: Connection, parse: Parse) -> NoReturn:
    """Holds none of the parent's files, runs none of its handlers, and ends when it does."""
    try:
        gc.freeze()
        for number in signal.valid_signals():
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        os.closerange(3, connection.fileno())
        os.closerange(connection.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
        while True:
            connection.send(_Job(*connection.recv()).run(parse))
    finally:
        os._exit(0)
