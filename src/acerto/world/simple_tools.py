"""Tools with no collection of their own to look after: actions, samples and batches."""

from acerto.model.errors import ToolError
from acerto.model.ledger import Call
from acerto.model.values import Json, Record
from acerto.world.answer import error_body
from acerto.world.tool import Rejected, Tool, Transaction


class Action(Tool):
    def infer_parameters(self) -> Record:
        return {"properties": {field: {} for field in self.spec.rules}}

    def run(self, transaction: Transaction, args: Record) -> Json:
        self.enforce_rules(args)
        # Its own key, apart from the record: an `id` among the arguments is somebody else's.
        transaction.put(self.name, transaction.new_id(self.name), args)
        return {"ok": True}


class Sample(Tool):
    reads_only = True

    def run(self, transaction: Transaction, args: Record) -> Json:
        return self.spec.sample


class Batch(Tool):
    @property
    def single(self) -> Tool:
        return self.others[str(self.spec.batch)]

    @property
    def blocking(self) -> bool:
        return self.single.blocking

    @property
    def reads_only(self) -> bool:
        return self.single.reads_only

    def describe(self) -> str:
        return f"Run {self.single.name} for each of `items`. Each succeeds or fails by itself."

    def infer_parameters(self) -> Record:
        item = {"type": "object", **(self.single.spec.parameters or self.single.infer_parameters())}
        return {"properties": {"items": {"type": "array", "items": item}}, "required": ["items"]}

    def run(self, transaction: Transaction, args: Record) -> Json:
        items = args.get("items")
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise ToolError("`items` must be a list of objects", 400, code="bad_request")
        failing = {index if index >= 0 else len(items) - 1 for index in transaction.failing_items}
        transaction.items = [self._run_item(transaction, item, i in failing) for i, item in enumerate(items)]
        return {
            "results": [
                {"ok": True, "result": line.reply} if line.outcome == "ok" else {"ok": False, **line.reply}
                for line in transaction.items
            ]
        }

    def _run_item(self, transaction: Transaction, item: Record, struck: bool) -> Call:
        name, earlier = self.single.name, len(transaction.writes)
        try:
            if struck:
                raise ToolError("the service is unavailable", 503, code="unavailable")
            args = {field: value for field, value in item.items() if field != "idempotency_key"}
            return Call(name, item, "ok", None, self.single.run(transaction, args), 200)
        except ToolError as error:
            transaction.undo(earlier)
            body = error_body(error)
            body["error"]["status"] = error.status
            fault = "partial" if struck else None
            return Call(name, item, "rejected" if isinstance(error, Rejected) else "failed", fault, body, error.status)
