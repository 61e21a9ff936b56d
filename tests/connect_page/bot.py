import json

from openai import OpenAI

client = OpenAI()


def get_order(order_id):
    return {"id": order_id, "total": 30}


def refund(order_id, amount):
    raise RuntimeError("this would move real money")


TOOLS = {"get_order": get_order, "refund": refund}


def reply(text):
    messages = [{"role": "user", "content": text}]
    schemas = [{"type": "function", "function": {"name": name}} for name in TOOLS]
    while True:
        message = client.chat.completions.create(model="scripted", messages=messages, tools=schemas).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
