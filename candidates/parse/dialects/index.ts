import type { Fields } from "../fields.ts"
import type { Dialect, RuleHeader } from "../rule.ts"
import { decisions } from "./decisions.ts"
import { claudeFile, copilot, cursorHeader, EDITORS, kiro, windsurf } from "./editors.ts"
import { opencodeRules } from "./opencode-rules.ts"
import { plainFile } from "./readers.ts"
import { waybill } from "./waybill.ts"

const asOpenCode: Dialect["read"] = (_, { base }): RuleHeader => ({ activation: "always", waitsForOpen: base !== "" })

/** What both lines of OpenCode load themselves. It is ours to send only where they are seen not to. */
export const host = plainFile("host", "OpenCode", ["AGENTS.md"], { nested: true, includes: "at", read: asOpenCode })

/** The same file, where OpenCode does not look for it. What it includes is of this kind too. */
export const agentsFile: Dialect = { ...host, name: "agents" }

const contextFile = plainFile("opencode", "OpenCode", ["CONTEXT.md"], {
  nested: true,
  read: asOpenCode,
  yieldsTo: ["AGENTS.md", "CLAUDE.md"],
})

/** Of one rule that is copied for several tools, the earliest here goes in. */
export const DIALECTS: readonly Dialect[] = [waybill, opencodeRules, ...EDITORS, decisions, host, contextFile]

const TELLTALE_KEYS = {
  applyTo: copilot,
  trigger: windsurf,
  inclusion: kiro,
  alwaysApply: cursorHeader,
  globs: cursorHeader,
}

function pick(fields: Fields, name: string): Dialect | undefined {
  // A file with one of Waybill's keys is read as Waybill's. Another tool's reader would drop its requirement silently.
  if (["requirement", "readers", "agents", "group"].some((key) => fields.get(key))) return waybill
  if (/\.instructions\.md$/i.test(name)) return copilot
  if (/(?:^|[/:])CLAUDE\.md$/.test(name) && fields.unread().length === 0) return claudeFile
  return Object.entries(TELLTALE_KEYS).find(([key]) => fields.get(key))?.[1] ?? waybill
}

/** For the loose files of a layer or a source, which tell their dialect by name or header. */
export const anyTool: Dialect = { ...waybill, pick }
