// Connects the TypeScript SDK to the command or URL in its arguments, and prints the files that it could load.
import { createRequire } from "node:module";

const [peers, name, command, ...args] = process.argv.slice(2);
const require = createRequire(peers + "/");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");
const { SkillsClient } = require("@modelcontextprotocol/client/ext/skills");

const outcome = { loaded: [], error: null };
const client = new Client({ name, version: "1.0" }, { versionNegotiation: { mode: "auto" } });
await client.connect(
  command.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(command))
    : new StdioClientTransport({ command, args, env: process.env }),
);
try {
  const skills = new SkillsClient(client);
  for (const skill of (await skills.list()).skills) {
    for (const row of skill.resources) {
      await skills.read(skill, row.uri);
      outcome.loaded.push(row.uri);
    }
  }
} catch (error) {
  outcome.error = String(error);
}
await client.close();
console.log(JSON.stringify(outcome));
