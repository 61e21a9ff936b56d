"""The switches of a served folder. A switch belongs to a name, whatever becomes of the files that have that name."""

from dataclasses import dataclass

from acerto.model.errors import AcertoError
from acerto.model.message import Message
from acerto.monitor.production import NotMonitored
from acerto.monitor.switch import POSITIONS, Move, Position, Switch
from acerto.monitor.watches import Unavailable, Watches
from acerto.store.store import Store
from acerto.store.switches import names_with_a_switch
from acerto.web.errors import NotFound
from acerto.web.workspace.folder import Folder


@dataclass
class NamedSwitch:
    """One name's switch, in every store that holds it. A copy of a suite's folder has a store of its own."""

    name: str
    copies: list[Switch]
    # With no settings to go by, a limited switch allows nothing.
    limited_share: float = 0.0
    # Why the name's traffic is not being graded.
    problem: Message | None = None
    # The suite is there, and has no monitor.
    off: bool = False

    def current(self) -> Move:
        """The strictest, so that no copy can allow an agent that was stopped."""
        return max((copy.current() for copy in self.copies), key=lambda move: POSITIONS.index(move.state))

    def move(self, to: Position, by: str, reason: str) -> None:
        for copy in self.copies:
            copy.move(to, by, reason)


class SwitchFinder:
    def __init__(self, folder: Folder, watches: Watches) -> None:
        self._folder, self._watches = folder, watches
        # By name. None is forgotten: an open store can still be read after its folder is deleted.
        self._stores: dict[str, list[Store]] = {}
        self._scanned = False

    def scan(self) -> None:
        for store in self._folder.stores():
            try:
                names = names_with_a_switch(store.database)
            except AcertoError:
                continue  # A suite that needs this store reports it.
            for name in names:
                self._stores[name] = list(dict.fromkeys([*self._stores.get(name, ()), store]))
        self._scanned = True

    def find(self, address: str) -> NamedSwitch:
        """By a suite's name or its key in a URL. The suite may be broken, unmonitored or gone."""
        if not self._scanned:
            self.scan()
        found, own = NamedSwitch(address, []), {}
        try:
            entry = self._folder.find(address)
            found.name = entry.name
            production = self._watches.of(entry).production
            own[production.store], found.limited_share = production.switch, production.spec.limited_share
        except Unavailable as error:
            own[entry.store] = Switch.without_suite(entry.store.database, entry.name, entry.path)
            found.problem = error.message
        except (NotFound, NotMonitored) as error:
            if found.name not in self._stores:
                raise NotFound(error.message) from None
            found.problem, found.off = error.message, isinstance(error, NotMonitored)
        others = [store for store in self._stores.get(found.name, ()) if store not in own]
        found.copies = [*own.values(), *(Switch(store.database, found.name, False) for store in others)]
        return found
