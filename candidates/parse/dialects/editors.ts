import { gate } from "../gates.ts"
import type { Dialect } from "../rule.ts"
import { waitingRule } from "./oh-my-pi.ts"
import { always, byAlwaysApply, byKey, byPaths, folder, matchesEverything, onRequest, plainFile } from "./readers.ts"

export const claude = folder("claude", "Claude Code", [".claude/rules"], {
  homePlaces: [".claude/rules"],
  nested: true,
  includes: "at",
  hidesComments: true,
  scopedBy: "paths",
  read(fields) {
    const rule = byPaths(fields, "paths")
    if (!rule || rule.globs?.every((glob) => glob === "**")) return always(fields)
    // Claude Code drops a final `/**` and matches the rest as git would, so a lone folder's name counts at any depth.
    return { ...rule, impliedGlobs: rule.globs?.flatMap((glob) => (/^[^/!]+\/\*\*$/.test(glob) ? `**/${glob}` : [])) }
  },
})

export const claudeFile = plainFile("claude", "Claude Code", ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"], {
  homePlaces: [".claude/CLAUDE.md"],
  nested: true,
  includes: "at",
  hidesComments: true,
  read(_, { name, base, env }) {
    const isOff = [env.OPENCODE_DISABLE_CLAUDE_CODE, env.OPENCODE_DISABLE_CLAUDE_CODE_PROMPT].some((each) =>
      /^(?:1|true)$/i.test(each ?? ""),
    )
    if (isOff) return { activation: "inactive", gate: gate("claude_off") }
    return { activation: "always", waitsForOpen: base !== "", isPersonal: name.endsWith(".local.md") }
  },
})

/** Cursor's header, whatever the file is called. */
export const cursorHeader = folder("cursor", "Cursor", [".cursor/rules"], {
  nested: true,
  files: /\.mdc?$/i,
  ending: ".mdc",
  ...byAlwaysApply(onRequest),
})

const cursor: Dialect = {
  ...cursorHeader,
  read: (fields, file) =>
    /\.mdc$/i.test(file.name) ? cursorHeader.read(fields, file) : { activation: "inactive", gate: gate("not_mdc") },
}

export const copilot = folder("copilot", "Copilot", [".github/copilot-instructions.md", ".github/instructions"], {
  homePlaces: [".copilot/instructions"],
  nested: true,
  files: /\.instructions\.md$/i,
  ending: ".instructions.md",
  scopedBy: "applyTo",
  read(fields, { name }) {
    const excluded = fields.globs("excludeAgent") ?? []
    if (excluded.some((agent) => /^(?:coding|cloud)-agent$/i.test(agent)))
      return { activation: "inactive", gate: gate("review_only") }
    const agents = excluded.length > 0 ? excluded.map((agent) => `!${agent}`) : undefined
    const rule = byPaths(fields, "applyTo") ?? onRequest(fields)
    return {
      ...(matchesEverything(rule) || name.endsWith(".github/copilot-instructions.md") ? always(fields) : rule),
      agents,
    }
  },
})

const TRIGGERS = { always_on: "always", glob: "paths", model_decision: "on-request", manual: "on-request" } as const

export const windsurf = folder("windsurf", "Windsurf", [".devin/rules", ".windsurf/rules"], {
  homePlaces: [".devin/rules"],
  nested: true,
  ...byKey("trigger", TRIGGERS, "on-request", "globs"),
})

export const kiro = folder("kiro", "Kiro", [".kiro/steering"], {
  homePlaces: [".kiro/steering"],
  includes: "kiro",
  ...byKey(
    "inclusion",
    { always: "always", fileMatch: "paths", manual: "on-request", auto: "on-request" },
    "always",
    "fileMatchPattern",
  ),
})

const cline = folder("cline", "Cline", [".clinerules", ".cline/rules"], {
  // Cline keeps commands and scripts in these three folders.
  ignores: /^(?:workflows|hooks|skills)\//i,
  files: /\.(?:md|txt)$/i,
  scopedBy: "paths",
  read(fields) {
    if (!fields.get("paths")) return always(fields)
    const rule = byPaths(fields, "paths")
    return rule ? { ...rule, rooted: true } : { activation: "inactive", gate: gate("no_paths") }
  },
})

const AUGMENT_TYPES = {
  always_apply: "always",
  always: "always",
  agent_requested: "on-request",
  auto: "on-request",
  manual: "on-request",
} as const
const antigravity = byKey("trigger", TRIGGERS, "always", "globs")
const TEXT = { files: /\.(?:md|txt)$/i }

export const EDITORS: readonly Dialect[] = [
  claude,
  cursor,
  copilot,
  windsurf,
  kiro,
  cline,
  folder("roo", "Roo Code", [".roo/rules"], { homePlaces: [".roo/rules"], ...TEXT }),
  folder("kilo", "Kilo Code", [".kilo/rules", ".kilocode/rules"], {
    homePlaces: [".kilo/rules", ".kilocode/rules"],
    ...TEXT,
  }),
  folder("continue", "Continue", [".continue/rules"], {
    homePlaces: [".continue/rules"],
    // A repository's regular expression could hang the host, so it is not run.
    ...byAlwaysApply((fields) => (fields.get("regex") ? onRequest : always)(fields)),
  }),
  folder("augment", "Augment", [".augment/rules"], {
    homePlaces: [".augment/rules"],
    ...byKey("type", AUGMENT_TYPES, "always"),
  }),
  folder("amazon-q", "Amazon Q", [".amazonq/rules"]),
  folder("trae", "Trae", [".trae/rules"], byAlwaysApply(always)),
  folder("antigravity", "Antigravity", [".agents/rules", ".agent/rules"], {
    ...antigravity,
    read: (fields, file) => waitingRule(fields) ?? antigravity.read(fields, file),
  }),
  folder("junie", "Junie", [".junie/rules", ".junie/playbook.md"], { yieldsTo: [".junie/AGENTS.md"] }),
  claudeFile,
  plainFile("gemini", "Gemini CLI", ["GEMINI.md"], { nested: true, includes: "at" }),
  plainFile("cursor", "Cursor", [".cursorrules"]),
  plainFile("windsurf", "Windsurf", [".windsurfrules"]),
  plainFile("roo", "Roo Code", [".roorules"], { yieldsTo: [".roo/rules"] }),
  plainFile("kilo", "Kilo Code", [".kilocoderules"], { yieldsTo: [".kilo/rules", ".kilocode/rules"] }),
  plainFile("continue", "Continue", [".continuerules"]),
  plainFile("augment", "Augment", [".augment-guidelines"]),
  plainFile("junie", "Junie", [".junie/AGENTS.md"]),
  plainFile("junie", "Junie", [".junie/guidelines.md"], {
    yieldsTo: [".junie/AGENTS.md", ".junie/rules", ".junie/playbook.md"],
  }),
]
