"""An exploration or an audit in a thread of its own, which outlives the request that started it."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeAlias

from acerto.model.errors import AcertoError, describe
from acerto.model.message import say
from acerto.run.events import Brake
from acerto.store.store import Store
from acerto.studies.audit.results import Audit
from acerto.studies.bench import Watcher
from acerto.studies.explore.results import Exploration
from acerto.studies.latest import keep
from acerto.suite.suite import Suite

Study: TypeAlias = Callable[[Brake, Watcher], Coroutine[Any, Any, Exploration | Audit]]

_SECONDS_TO_STOP = 30


class StudyJob:
    def __init__(self, name: str, suite: Suite, store: Store, study: Study) -> None:
        self.name = name
        self.trials = 0
        self.failure: AcertoError | None = None
        self._brake = Brake()
        self._thread = threading.Thread(target=self._work, args=(suite, store, study), daemon=True, name="acerto-study")
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """Returns once what it has found so far is stored."""
        self._brake.stop(say("It was stopped before the end."))
        self._thread.join(_SECONDS_TO_STOP)

    def _hear(self, trials: int) -> None:
        self.trials = trials

    def _work(self, suite: Suite, store: Store, study: Study) -> None:
        try:
            keep(store, asyncio.run(study(self._brake, self._hear)))
        except AcertoError as error:
            self.failure = error
        except BaseException as error:
            logging.getLogger("acerto.web").exception("A study of %s crashed", suite.name)
            cause = suite.secrets.mask_text(describe(error))
            self.failure = AcertoError(say("acerto could not finish this: {cause}", cause=cause))
