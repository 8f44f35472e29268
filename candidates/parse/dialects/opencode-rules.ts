import { gate } from "../gates.ts"
import type { Dialect, Rule } from "../item.ts"
import { always, describe } from "./editors.ts"

/** Conditions on things that a world does not hold. */
const UNSEEN = ["keywords", "tools", "command", "project"]

export const opencodeRules: Dialect = {
  name: "opencode-rules",
  tool: "opencode-rules",
  scopedBy: "globs",
  places: [".opencode/rules"],
  files: /\.mdc?$/i,
  read(fields, { env }) {
    const all = fields.choice("match", ["any", "all"]) === "all"
    const globs = fields.filled("globs")
    const bindings = {
      globs,
      agents: fields.filled("agent"),
      models: fields.filled("model"),
      branches: fields.filled("branch"),
    }
    const bound = Object.values(bindings).some(Boolean)
    const unseen = UNSEEN.some((key) => fields.get(key))
    const ci = fields.flag("ci")
    const machine = [
      fields.filled("os")?.some((os) => os.toLowerCase() === process.platform),
      ci === undefined ? undefined : ci === !/^(?:false|0|)$/i.test(env.CI ?? ""),
    ].filter((holds) => holds !== undefined)

    if (!bound && !unseen && machine.length === 0) return always(fields)
    const description = describe(fields)
    if (!all && machine.includes(true)) return { activation: "always", description, needsMachine: true }
    if (all ? machine.includes(false) : !bound && !unseen) {
      return { activation: "inactive", gate: gate("other_machine") }
    }
    // Where the outcome hangs on a condition that cannot be seen, the agent gets a reference and decides.
    const activation: Rule["activation"] = unseen && (all || !bound) ? "on-request" : globs ? "paths" : "always"
    const topics = fields.list("keywords")?.join(", ")
    return {
      activation,
      ...bindings,
      globsLine: fields.get("globs")?.line,
      needsMachine: all && machine.length > 0,
      anyBinding: !all,
      description: description ?? topics,
    }
  },
}
