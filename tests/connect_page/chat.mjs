import { createInterface } from "node:readline/promises";
import { reply } from "./bot.mjs";

const terminal = createInterface({ input: process.stdin, output: process.stdout });
while (true) console.log(await reply(await terminal.question("You: ")));
