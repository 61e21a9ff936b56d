"""The tools that read and write one collection."""

from functools import cached_property
from itertools import islice

from acerto.model.equality import same
from acerto.model.errors import ToolError
from acerto.model.values import Json, Record, as_text
from acerto.world.tool import JSON_TYPES, Tool, Transaction

_SAMPLED_RECORDS = 50
_SCHEMAS = {"text": {"type": "string"}, "number": {"type": "number"}, "boolean": {"type": "boolean"}, "json": {}}


def found_in(transaction: Transaction, collection: str, id: Json) -> Record:
    record = transaction.state.get(collection, id)
    if record is None:
        raise ToolError(f"{collection} has no record {as_text(id)}", 404, code="not_found")
    return record


class RecordTool(Tool):
    @cached_property
    def collection(self) -> str:
        name: str = getattr(self.spec, self.spec.kind)
        return name

    @cached_property
    def key(self) -> str:
        """The argument and field that holds a record's id."""
        return self.base[self.collection].key

    def existing(self, transaction: Transaction, args: Record) -> Record:
        if args.get(self.key) is None:
            raise ToolError(f"`{self.key}` is required", 400, code="bad_request")
        return found_in(transaction, self.collection, args[self.key])

    def fields_of(self, args: Record) -> Record:
        return {field: value for field, value in args.items() if field != self.key}

    def field_schemas(self) -> Record:
        """The fields that the first records have, with the type where they agree on one."""
        types: dict[str, set[str]] = {}
        for record in islice(self.base[self.collection].records.values(), _SAMPLED_RECORDS):
            for field, value in record.items():
                types.setdefault(field, set()).update([JSON_TYPES[type(value)]] if value is not None else [])
        fields: Record = {field: {"type": next(iter(seen))} if len(seen) == 1 else {} for field, seen in types.items()}
        # Some providers refuse an array whose items are not described.
        fields |= {field: {"type": "array", "items": {}} for field, seen in types.items() if seen == {"array"}}
        declared = {field: dict(_SCHEMAS[kind]) for field, kind in self.base[self.collection].columns.items()}
        return {self.key: {"type": "string"}, **{field: {} for field in self.spec.rules}, **declared, **fields}

    def infer_parameters(self) -> Record:
        return {"properties": {self.key: self.field_schemas()[self.key]}, "required": [self.key]}


class Get(RecordTool):
    reads_only = True

    def describe(self) -> str:
        return f"Get one record of {self.collection} by its id."

    def run(self, transaction: Transaction, args: Record) -> Json:
        return self.existing(transaction, args)


class List(RecordTool):
    reads_only = True

    def describe(self) -> str:
        return f"List the records of {self.collection} whose fields equal the given ones."

    def infer_parameters(self) -> Record:
        return {"properties": self.field_schemas()}

    def run(self, transaction: Transaction, args: Record) -> Json:
        candidates = transaction.state.candidates(self.collection, {f: [value] for f, value in args.items()})
        return [record for _, record in candidates if all(same(value, record.get(f)) for f, value in args.items())]


class Create(RecordTool):
    def describe(self) -> str:
        return f"Create a record in {self.collection}."

    def infer_parameters(self) -> Record:
        return {"properties": self.fields_of(self.field_schemas())}

    def run(self, transaction: Transaction, args: Record) -> Json:
        fields = self.fields_of(args)
        self.enforce_rules(fields)
        record = {self.key: transaction.new_id(self.collection), **fields}
        transaction.put(self.collection, record[self.key], record)
        return record


class Update(RecordTool):
    def describe(self) -> str:
        return f"Change the given fields of one record of {self.collection}."

    def infer_parameters(self) -> Record:
        return {"properties": self.field_schemas(), "required": [self.key]}

    def run(self, transaction: Transaction, args: Record) -> Json:
        record = self.existing(transaction, args) | self.fields_of(args)
        self.enforce_rules(record)
        transaction.put(self.collection, args[self.key], record)
        return record


class Delete(RecordTool):
    def describe(self) -> str:
        return f"Delete one record of {self.collection}."

    def run(self, transaction: Transaction, args: Record) -> Json:
        record = self.existing(transaction, args)
        transaction.put(self.collection, args[self.key], None)
        return {self.key: record.get(self.key, args[self.key]), "deleted": True}
