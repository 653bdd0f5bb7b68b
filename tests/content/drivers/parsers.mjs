// Reads [{text, yaml, listed}] and says what npm `yaml` and the TypeScript SDK make of each. Run with PEERS.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(process.argv[2] + "/");
const YAML = require("yaml");
const { SkillsClient } = require("@modelcontextprotocol/client/ext/skills");
const uri = "skill://a/SKILL.md";

function byNpmYaml(yaml) {
  try {
    return YAML.parse(yaml, { schema: "core", strict: true, logLevel: "error" });
  } catch {
    return null;
  }
}

async function loadsInSdk(text, frontmatter) {
  const client = {
    getServerCapabilities: () => ({ extensions: { "io.modelcontextprotocol/skills": {} } }),
    _readResource: async () => ({ result: { contents: [{ uri, text }] } }),
  };
  const reading = new SkillsClient(client).read({ uri, frontmatter, resources: "dynamic" });
  return reading.then(() => true, () => false);
}

const answers = [];
for (const { text, yaml, listed } of JSON.parse(readFileSync(0, "utf8"))) {
  answers.push({ fields: byNpmYaml(yaml), loads: await loadsInSdk(text, listed) });
}
console.log(JSON.stringify(answers));
