"""The tools that read and write one collection."""

from itertools import islice

from acerto.model.equality import same
from acerto.model.errors import ToolError
from acerto.model.values import Json, Record, as_text
from acerto.world.tool import Tool, Transaction

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
_SAMPLED_RECORDS = 50


class RecordTool(Tool):
    @property
    def collection(self) -> str:
        name: str = getattr(self.spec, self.spec.kind)
        return name

    def existing(self, transaction: Transaction, args: Record) -> Record:
        if args.get("id") is None:
            raise ToolError("`id` is required", 400, code="bad_request")
        record = transaction.state.get(self.collection, args["id"])
        if record is None:
            raise ToolError(f"{self.collection} has no record {as_text(args['id'])}", 404, code="not_found")
        return record

    def field_schemas(self) -> Record:
        """The fields that the first records have, with the type where they agree on one."""
        types: dict[str, set[str]] = {}
        for record in islice(self.base[self.collection].records.values(), _SAMPLED_RECORDS):
            for field, value in record.items():
                types.setdefault(field, set()).update([_JSON_TYPES[type(value)]] if value is not None else [])
        fields = {field: {"type": next(iter(seen))} if len(seen) == 1 else {} for field, seen in types.items()}
        return {"id": {"type": "string"}, **{field: {} for field in self.spec.rules}, **fields}

    def infer_parameters(self) -> Record:
        return {"properties": {"id": self.field_schemas()["id"]}, "required": ["id"]}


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
        return {"properties": {field: s for field, s in self.field_schemas().items() if field != "id"}}

    def run(self, transaction: Transaction, args: Record) -> Json:
        fields = {field: value for field, value in args.items() if field != "id"}
        self.enforce_rules(fields)
        record = {"id": transaction.new_id(self.collection), **fields}
        transaction.put(self.collection, record["id"], record)
        return record


class Update(RecordTool):
    def describe(self) -> str:
        return f"Change the given fields of one record of {self.collection}."

    def infer_parameters(self) -> Record:
        return {"properties": self.field_schemas(), "required": ["id"]}

    def run(self, transaction: Transaction, args: Record) -> Json:
        record = self.existing(transaction, args) | {f: value for f, value in args.items() if f != "id"}
        self.enforce_rules(record)
        transaction.put(self.collection, args["id"], record)
        return record


class Delete(RecordTool):
    def describe(self) -> str:
        return f"Delete one record of {self.collection}."

    def run(self, transaction: Transaction, args: Record) -> Json:
        record = self.existing(transaction, args)
        transaction.put(self.collection, args["id"], None)
        return {"id": record.get("id", args["id"]), "deleted": True}
