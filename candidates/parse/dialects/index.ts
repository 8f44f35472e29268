import { gate } from "../gates.ts"
import type { Dialect } from "../item.ts"
import { decisions } from "./decisions.ts"
import { claude, cline, copilot, cursor, kiro, windsurf } from "./editors.ts"
import { opencodeRules } from "./opencode-rules.ts"
import { waybill } from "./waybill.ts"

/** Listed, and never injected. */
export const host: Dialect = {
  name: "host",
  tool: "OpenCode",
  places: ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"],
  nested: true,
  files: /\.md$/i,
  bare: true,
  read: () => ({ activation: "always", gate: gate("host_file") }),
}

/** Of one rule that is copied for several tools, the earliest here goes in. */
export const DIALECTS = [waybill, opencodeRules, claude, cursor, copilot, windsurf, kiro, cline, decisions, host]
