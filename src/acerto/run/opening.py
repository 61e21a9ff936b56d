"""Opening a suite with every check and kind of agent that acerto has."""

from acerto.agents.kinds import AGENTS
from acerto.checks.kinds import CHECKS
from acerto.suite.kinds import Vocabulary
from acerto.suite.load import load_suite
from acerto.suite.source import SuiteLike, read_source
from acerto.suite.suite import Suite

VOCABULARY = Vocabulary(CHECKS, AGENTS)


def open_suite(suite: SuiteLike) -> Suite:
    return load_suite(read_source(suite), VOCABULARY)
