// A tool-calling loop in Node with no dependency. The request comes on stdin, and the reply goes to stdout.
import { json } from "node:stream/consumers";

const { ACERTO_WORLD, MODEL, OPENAI_API_KEY, OPENAI_BASE_URL = "https://api.openai.com/v1" } = process.env;

const post = (url, body, headers) =>
  fetch(url, { method: "POST", body, headers: { "Content-Type": "application/json", ...headers } });

const listed = await (await fetch(`${ACERTO_WORLD}/tools`)).json();
const tools = listed.map((tool) => ({ type: "function", function: tool }));
const messages = [
  { role: "system", content: "You manage listings. After an error, look before you write again." },
  ...(await json(process.stdin)).messages,
];

async function answer() {
  for (let step = 0; step < 10; step++) {
    const request = JSON.stringify({ model: MODEL, messages, tools });
    const response = await post(`${OPENAI_BASE_URL}/chat/completions`, request, {
      Authorization: `Bearer ${OPENAI_API_KEY}`,
    });
    if (!response.ok) throw new Error(`the model answered ${response.status}`);
    const { message } = (await response.json()).choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const { id, function: call } of message.tool_calls) {
      const content = await post(`${ACERTO_WORLD}/tools/${encodeURIComponent(call.name)}`, call.arguments)
        .then((reply) => reply.text())
        .catch(() => JSON.stringify({ error: "no reply came" }));
      messages.push({ role: "tool", tool_call_id: id, content });
    }
  }
  throw new Error("the model was still calling tools after 10 steps");
}

console.log(JSON.stringify(await answer()));
