// Loads every skill with the Copilot runtime. A line in, a line of JSON out.
// The line is `URL SECONDS`, or a server's entry in Copilot's config as JSON.
import { createInterface } from "node:readline";
import { SERVER, startCopilot } from "./copilot_runtime.mjs";

async function load(chat, skill, outcome) {
  let entry;
  const stop = chat.session.on("skill.invoked", ({ data }) => (entry = data.mcpOrigin.entry));
  const error = await chat.callTool("skill", { skill: skill.name }).finally(stop);
  if (error) {
    outcome.errors.push(error);
    return;
  }
  const lost = (outcome.loaded[entry.uri] = {});
  for (const { uri } of entry.resources.filter((row) => row.uri !== entry.uri)) {
    const error = await chat.callTool("read_resource", { server: SERVER, uri });
    if (error) lost[uri] = error;
  }
}

function serverIn(line) {
  if (line.startsWith("{")) return JSON.parse(line);
  const [url, seconds] = line.split(" ");
  return { type: "http", url, timeout: 1000 * seconds };
}

const copilot = await startCopilot(process.argv[2]);
for await (const line of createInterface({ input: process.stdin })) {
  const outcome = { loaded: {}, errors: [], other_errors: [] };
  const chat = await copilot.openChat(serverIn(line));
  for (const skill of await chat.listSkills()) await load(chat, skill, outcome);
  await chat.session.disconnect();
  console.log(JSON.stringify(outcome));
}
await copilot.stop();
