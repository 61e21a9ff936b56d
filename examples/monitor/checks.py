import acerto


def tells_the_status(evidence):
    """The reply gives the status that the backend gave."""
    statuses = [call.reply["status"] for call in evidence.calls if call.tool == "get_order" and call.outcome == "ok"]
    if not statuses:
        return acerto.Result.failed("it never looked the order up.")
    if statuses[-1] not in evidence.text:
        return acerto.Result.failed(f"the order is {statuses[-1]}, and the reply does not say so.")
    return True
