import { gate } from "../gates.ts"
import type { Dialect, RuleHeader } from "../rule.ts"
import { always, describe } from "./readers.ts"

export const opencodeRules: Dialect = {
  name: "opencode-rules",
  tool: "opencode-rules",
  scopedBy: "globs",
  places: [".opencode/rules"],
  files: /\.mdc?$/i,
  read(fields, { env }) {
    const all = fields.choice("match", ["any", "all"]) === "all"
    const globs = fields.someGlobs("globs")
    const bindings = {
      globs,
      agents: fields.someGlobs("agent"),
      models: fields.someGlobs("model"),
      branches: fields.someGlobs("branch"),
    }
    const conditions = {
      keywords: fields.some("keywords"),
      commands: fields.some("command"),
      tools: fields.some("tools"),
      projects: fields.some("project"),
      contains: fields.literals("fileContains"),
    }
    const isConditional = Object.values(conditions).some(Boolean)
    const bound = isConditional || Object.values(bindings).some(Boolean)
    const ci = fields.flag("ci")
    const machine = [
      fields.someGlobs("os")?.some((os) => os.toLowerCase() === process.platform),
      ci === undefined ? undefined : ci === !/^(?:false|0|)$/i.test(env.CI ?? ""),
    ].filter((holds) => holds !== undefined)

    if (!bound && machine.length === 0) return always(fields)
    const description = describe(fields)
    if (!all && machine.includes(true)) return { activation: "always", description, needsMachine: true }
    if (all ? machine.includes(false) : !bound) {
      return { activation: "inactive", gate: gate("other_machine") }
    }
    const activation: RuleHeader["activation"] = globs ? "paths" : isConditional ? "conditional" : "always"
    return {
      activation,
      ...bindings,
      globsLine: fields.get("globs")?.line,
      needsMachine: all && machine.length > 0,
      anyBinding: !all,
      description,
      conditions: isConditional ? conditions : undefined,
    }
  },
}
