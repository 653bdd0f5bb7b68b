// Prints the TypeScript SDK's published schemas as JSON Schema. Run with PEERS.
import { createRequire } from "node:module";

const require = createRequire(process.argv[2] + "/");
const { toJSONSchema } = require("zod/v4");
const core = require("@modelcontextprotocol/core");
const skills = require("@modelcontextprotocol/core/ext/skills");

const schemas = {
  initialize: core.InitializeResultSchema,
  "server/discover": core.DiscoverResultSchema,
  "resources/list": core.ListResourcesResultSchema,
  "resources/read": core.ReadResourceResultSchema,
  "skills/list": skills.ListSkillsResultSchema,
  "skills/get": skills.GetSkillResultSchema,
  "resources/directory/read": skills.ReadResourceDirectoryResultSchema,
  declaration: skills.SkillsCapabilitySchema,
};
const options = { io: "input", unrepresentable: "any" };
const converted = Object.entries(schemas).map(([name, schema]) => [name, toJSONSchema(schema, options)]);
console.log(JSON.stringify(Object.fromEntries(converted)));
