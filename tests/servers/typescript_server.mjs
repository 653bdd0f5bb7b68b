// The official TypeScript SDK serving a folder. Run it where the SDK is installed: FOLDER [PORT]
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { loadSkills } from "@modelcontextprotocol/server/ext/skills/node";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const [folder, port] = process.argv.slice(2);
const skills = await loadSkills(folder);
// Without the `tools` capability, the SDK does not answer tools/list, and Copilot drops the server.
const options = { capabilities: { tools: {} }, extensions: [skills] };
const makeServer = () => new McpServer({ name: "typescript-sdk", version: "1.0.0" }, options);

if (port) createServer(toNodeHandler(createMcpHandler(makeServer))).listen(Number(port), "127.0.0.1");
else serveStdio(makeServer);
