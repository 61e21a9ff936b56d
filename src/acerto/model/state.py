"""A world's state: a small overlay of writes on a base that all trials share and none changes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TypeAlias

from acerto.model.equality import index_key
from acerto.model.ledger import Write
from acerto.model.values import Json, Record, as_text, is_number

_NUMBERED = re.compile(r"(\D*)(\d{1,18})", re.ASCII)


class Collection:
    """Initial records by id. Indexes are built on first use, once for all trials."""

    def __init__(self, name: str, records: dict[str, Record], key: str = "id", numbered: bool = False) -> None:
        self.name = name
        self.records = records
        # The field that holds a record's id, and whether new ids are numbers where no record shows it.
        self.key = key
        self.numbered = numbered
        # The kinds of fields that the records may not show, from the world's `columns`.
        self.columns: Mapping[str, str] = {}
        self._indexes: dict[str, dict[Json, list[str]]] = {}

    def ids_with(self, field: str, value: Json) -> list[str]:
        if field not in self._indexes:
            index: dict[Json, list[str]] = {}
            for key, record in self.records.items():
                index.setdefault(index_key(record.get(field)), []).append(key)
            self._indexes[field] = index
        return self._indexes[field].get(index_key(value), [])

    @cached_property
    def positions(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.records)}

    @cached_property
    def _numbering(self) -> tuple[str | None, int, int]:
        """The pattern of the ids: their prefix (None for numbers), the highest number and its width."""
        found = [(int(m[2]), m[1], len(m[2])) for key in self.records if (m := _NUMBERED.fullmatch(key))]
        if not found:
            return None if self.numbered else self.name[:1].upper(), 0, 1
        highest, prefix, width = max(found)
        numeric = is_number(next(iter(self.records.values())).get(self.key))
        return None if numeric else prefix, highest, width

    def new_id(self, nth: int) -> str | int:
        """The nth id after the initial ones, in their style: L6 is followed by L7."""
        prefix, highest, width = self._numbering
        return highest + nth if prefix is None else f"{prefix}{highest + nth:0{width}}"


Base: TypeAlias = Mapping[str, Collection]


class UnkeptBase(dict[str, Collection]):
    """Stands for a real backend's initial state that was not stored: its writes are known, and no more."""


class _Written:
    """What was written to one collection, with None for a record that was deleted."""

    def __init__(self) -> None:
        self.records: dict[str, Record | None] = {}
        # In the order of their first writes.
        self.positions: dict[str, int] = {}
        # How many more records the collection has than at the start.
        self.gained = 0
        self._indexes: dict[str, dict[Json, set[str]]] = {}

    def put(self, key: str, record: Record | None) -> None:
        earlier = self.records.get(key)
        for field, index in self._indexes.items():
            if earlier is not None:
                index[index_key(earlier.get(field))].discard(key)
            if record is not None:
                index.setdefault(index_key(record.get(field)), set()).add(key)
        self.records[key] = record
        self.positions.setdefault(key, len(self.positions))

    def ids_with(self, field: str, value: Json) -> set[str]:
        if field not in self._indexes:
            index: dict[Json, set[str]] = {}
            for key, record in self.records.items():
                if record is not None:
                    index.setdefault(index_key(record.get(field)), set()).add(key)
            self._indexes[field] = index
        return self._indexes[field].get(index_key(value), set())


class State:
    """A world's records during one trial. They are shared, so they are replaced and never changed in place."""

    def __init__(self, base: Base, writes: Iterable[Write] = ()) -> None:
        self.base = base
        self._overlay: dict[str, _Written] = {}
        for write in writes:
            self.apply(write)

    def names(self) -> list[str]:
        return list({**self.base, **self._overlay})

    def key_field(self, collection: str) -> str:
        return self.base[collection].key if collection in self.base else "id"

    def in_use(self, collection: str) -> bool:
        """Whether it holds a record, or once did."""
        return collection in self._overlay or (collection in self.base and bool(self.base[collection].records))

    def ever_had(self, collection: str, key: str) -> bool:
        written = self._overlay.get(collection)
        return bool(written and key in written.records) or self.get(collection, key) is not None

    def apply(self, write: Write) -> None:
        if write.collection not in self._overlay:
            self._overlay[write.collection] = _Written()
        written = self._overlay[write.collection]
        written.gained += (write.after is not None) - (self.get(write.collection, write.id) is not None)
        written.put(write.id, write.after)

    def count(self, collection: str) -> int:
        initial = len(self.base[collection].records) if collection in self.base else 0
        return initial + (self._overlay[collection].gained if collection in self._overlay else 0)

    def get(self, collection: str, id: Json) -> Record | None:
        key = as_text(id)
        written = self._overlay.get(collection)
        if written and key in written.records:
            return written.records[key]
        return self.base[collection].records.get(key) if collection in self.base else None

    def items(self, collection: str) -> Iterator[tuple[str, Record]]:
        initial = self.base[collection].records if collection in self.base else {}
        written = self._overlay[collection].records if collection in self._overlay else {}
        for key in initial:
            if (record := written.get(key, initial[key])) is not None:
                yield key, record
        yield from ((key, new) for key, new in written.items() if new is not None and key not in initial)

    def candidates(self, collection: str, where: Mapping[str, Iterable[Json]]) -> list[tuple[str, Record]]:
        """In order, every record whose fields may equal one of the given values. The caller tests them."""
        if not where:
            return list(self.items(collection))
        initial = self.base.get(collection) or Collection(collection, {})
        written = self._overlay.get(collection) or _Written()
        groups = (
            [part.ids_with(field, value) for value in values for part in (initial, written)]
            for field, values in where.items()
        )
        fewest = min(groups, key=lambda group: sum(map(len, group)))

        def position(key: str) -> int:
            return initial.positions[key] if key in initial.records else len(initial.records) + written.positions[key]

        ordered = sorted({key for keys in fewest for key in keys}, key=position)
        return [(key, record) for key in ordered if (record := self.get(collection, key)) is not None]

    def to_json(self) -> dict[str, dict[str, Record]]:
        return {name: dict(self.items(name)) for name in self.names()}
