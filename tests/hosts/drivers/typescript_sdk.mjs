// Loads every skill with the TypeScript SDK, as it is set by default. A line in, a line of JSON out.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(process.argv[2] + "/");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { SkillsClient } = require("@modelcontextprotocol/client/ext/skills");

console.debug = console.info = console.error; // stdout is for the outcomes
const timeout = {};

async function walk(skills, directory, depth = 0) {
  const files = [];
  for (const child of (await skills.readDirectory(directory, timeout)).resources) {
    if (child.mimeType !== "inode/directory") files.push(child.uri);
    else if (depth < 8) files.push(...(await walk(skills, child.uri, depth + 1)));
  }
  return files;
}

async function load(skills, skill, outcome) {
  await skills.read(skill, undefined, timeout);
  const lost = (outcome.loaded[skill.uri] = {});
  const root = skill.uri.slice(0, -"/SKILL.md".length);
  const isDynamic = skill.resources === "dynamic";
  let files = isDynamic ? [] : skill.resources.map((row) => row.uri);
  await skills.get(skill.uri, timeout).catch((error) => outcome.other_errors.push(String(error)));
  if (skills.directoryRead) {
    try {
      const found = await walk(skills, root);
      if (isDynamic) files = found;
    } catch (error) {
      if (isDynamic) lost[root] = String(error);
      else outcome.other_errors.push(String(error));
    }
  }
  for (const uri of files.filter((uri) => uri !== skill.uri)) {
    await skills.read(skill, uri, timeout).catch((error) => (lost[uri] = String(error)));
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const [url, seconds] = line.split(" ");
  timeout.timeout = 1000 * seconds;
  const outcome = { loaded: {}, errors: [], other_errors: [] };
  const versionNegotiation = { mode: "auto", probe: { timeoutMs: timeout.timeout } };
  const client = new Client({ name: "typescript-sdk", version: "1.0" }, { versionNegotiation });
  try {
    await client.connect(new StreamableHTTPClientTransport(new URL(url)), timeout);
    const skills = new SkillsClient(client);
    for (const skill of (await skills.list({}, timeout)).skills) {
      await load(skills, skill, outcome).catch((error) => outcome.errors.push(String(error)));
    }
  } catch (error) {
    outcome.errors.push(String(error));
  }
  await client.close();
  console.log(JSON.stringify(outcome));
}
