// Loads every skill with the Copilot runtime. A line in, a line of JSON out.
// The line is `URL SECONDS`, or a server's entry in Copilot's config as JSON.
// With `"useSkills": false` in the entry, the model uses no skill.
// With `"showPrompt": true`, the outcome has the `system_prompt` that the model got.
import { createInterface } from "node:readline";
import { SERVER, startCopilot } from "./copilot_runtime.mjs";

const MOST_TOKENS = 8000; // of earlier turns, so that they never decide whether a file fits

/** One server's skills, in as many chats as it takes to give each request an almost empty context. */
class Loader {
  outcome = { loaded: {}, errors: [], other_errors: [] };

  constructor(copilot, { useSkills = true, showPrompt = false, ...server }) {
    this.showPrompt = showPrompt;
    this.useSkills = useSkills;
    this.openChat = () => copilot.openChat(server);
  }

  async loadAll() {
    this.chat = await this.openChat();
    const skills = await this.chat.listSkills();
    this.outcome.errors.push(...this.chat.discoveryErrors);
    if (this.showPrompt) this.outcome.system_prompt = (await this.chat.prompt()).messages[0].content;
    for (const skill of this.useSkills ? skills : []) await this.load(skill);
    await this.chat.close();
    return this.outcome;
  }

  /** Replace the chat if it is filling up or has failed. Return whether it was replaced. */
  async renewChat() {
    if (!this.chat.hasFailed && this.chat.conversationTokens < MOST_TOKENS) return false;
    await this.chat.close();
    this.chat = await this.openChat();
    await this.chat.listSkills();
    return true;
  }

  async load(skill) {
    const activate = () => this.chat.callTool("skill", { server: SERVER, uri: skill.mcpOrigin.uri });
    await this.renewChat();
    let entry;
    const stop = this.chat.session.on("skill.invoked", ({ data }) => (entry = data.mcpOrigin.entry));
    const error = await activate().finally(stop);
    if (error) {
      this.outcome.errors.push(error);
      return;
    }
    const lost = (this.outcome.loaded[entry.uri] = {});
    for (const { uri } of entry.resources.filter((row) => row.uri !== entry.uri)) {
      if (await this.renewChat()) await activate();
      const error = await this.chat.callTool("read_resource", { server: SERVER, uri });
      if (error) lost[uri] = error;
    }
  }
}

function serverIn(line) {
  if (line.startsWith("{")) return JSON.parse(line);
  const [url, seconds] = line.split(" ");
  return { type: "http", url, timeout: 1000 * seconds };
}

const copilot = await startCopilot(process.argv[2]);
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await new Loader(copilot, serverIn(line)).loadAll()));
}
await copilot.stop();
