// Runs the Copilot runtime offline, with a mock model on loopback that makes the tool calls we give it.
import { mkdtempSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";

const MODEL = "gpt-4.1";
const TURN_MILLISECONDS = 120_000;
export const SERVER = "server";

class MockModel {
  toolCalls = []; // for its next reply
  lastRequest = null;

  async listen() {
    this.http = createServer(async (request, response) => {
      const chunks = [];
      for await (const chunk of request) chunks.push(chunk);
      this.lastRequest = JSON.parse(Buffer.concat(chunks));
      response.setHeader("Content-Type", "application/json");
      response.end(JSON.stringify(this.reply()));
    });
    await new Promise((resolve) => this.http.listen(0, "127.0.0.1", resolve).unref());
    return `http://127.0.0.1:${this.http.address().port}/v1`;
  }

  reply() {
    const calls = this.toolCalls.splice(0);
    const message = { role: "assistant", content: "Done." };
    if (calls.length) message.tool_calls = calls;
    const choice = { index: 0, message, finish_reason: calls.length ? "tool_calls" : "stop" };
    return { id: "reply", object: "chat.completion", created: 0, model: MODEL, choices: [choice] };
  }
}

class Chat {
  #calls = 0;
  conversationTokens = 0;
  discoveryErrors = [];
  hasFailed = false; // a turn failed or hung

  constructor(session, model) {
    this.session = session;
    this.model = model;
    session.on("session.usage_info", ({ data }) => (this.conversationTokens = data.conversationTokens));
  }

  /** Send a prompt, and return the request that the model got. */
  async prompt() {
    await this.session.sendAndWait({ prompt: "Go on." }, TURN_MILLISECONDS);
    return this.model.lastRequest;
  }

  /** Wait for discovery to end, which a prompt does not do, and return the server's skills. */
  async listSkills() {
    const { mcp, skills: catalog } = this.session.rpc;
    await mcp.list(); // waits for the connection
    // A server is dropped if its tools cannot be listed, which may be known only after its skills are.
    const toolErrors = await mcp.listTools({ serverName: SERVER }).then(() => [], (error) => [error.message]);
    const { errors, warnings } = await catalog.reload(); // joins the listing under way
    const { host } = await mcp.list();
    const failures = Object.values(host.failedServers).map((failure) => failure.message);
    this.discoveryErrors = [...failures, ...errors, ...warnings, ...toolErrors];
    const { skills } = await catalog.list();
    return skills.filter((skill) => skill.source === "mcp");
  }

  async close() {
    if (this.hasFailed) await this.session.abort();
    await this.session.disconnect();
  }

  /** Make the model call a tool, and return the error, if any. Calls in parallel would cancel each other. */
  async callTool(name, values) {
    const id = `call-${this.#calls++}`;
    let error;
    const stop = this.session.on("tool.execution_complete", ({ data }) => {
      if (data.toolCallId === id) error = data.success ? null : data.error.message;
    });
    this.model.toolCalls = [{ id, type: "function", function: { name, arguments: JSON.stringify(values) } }];
    let failure = "The tool was not called.";
    try {
      await this.prompt();
    } catch (thrown) {
      this.hasFailed = true;
      failure = String(thrown);
    }
    stop();
    this.model.toolCalls = [];
    return error === undefined ? failure : error;
  }
}

/** Start the runtime, with its files in the current folder. `peers` is where npm installed it. */
export async function startCopilot(peers) {
  const { CopilotClient, approveAll } = createRequire(peers + "/")("@github/copilot-sdk");
  const model = new MockModel();
  const baseUrl = await model.listen();
  const home = mkdtempSync(join(process.cwd(), "copilot-"));
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    COPILOT_HOME: home,
    MCP_SKILLS: "true",
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
    COPILOT_MODEL: MODEL,
    COPILOT_PROVIDER_BASE_URL: baseUrl,
  };
  const client = new CopilotClient({ useLoggedInUser: false, env, workingDirectory: home });
  await client.start();

  async function openChat(server) {
    const session = await client.createSession({
      model: MODEL,
      provider: { type: "openai", baseUrl },
      mcpServers: { [SERVER]: { tools: ["*"], ...server } },
      workingDirectory: home,
      enableSessionTelemetry: false,
      streaming: false,
      onPermissionRequest: approveAll,
      onUserInputRequest: () => ({ answer: "Allow once", wasFreeform: false }),
    });
    return new Chat(session, model);
  }
  return { openChat, stop: () => client.stop() };
}
