import type { Fields } from "../fields.ts"
import { gate } from "../gates.ts"
import type { Dialect, RuleHeader } from "../rule.ts"
import { waitingRule } from "./oh-my-pi.ts"
import { always, byAlwaysApply, byKey, byPaths, folder, matchesEverything, onRequest, plainFile } from "./readers.ts"

const OFF_FOR_OPENCODE: RuleHeader = { activation: "inactive", gate: gate("claude_off") }
const isSet = (value = ""): boolean => /^(?:1|true)$/i.test(value)

/** Claude Code drops a final `/**` and matches the rest as git would: a folder with all beneath it, and a lone name at any depth. */
function asGitWould(glob: string): string[] {
  if (/^[^/!]+\/\*\*$/.test(glob)) return [`**/${glob}`]
  return /^[^!].*\/\*$/.test(glob) ? [`${glob}*`] : []
}

export const claude = folder("claude", "Claude Code", [".claude/rules"], {
  homePlaces: [".claude/rules"],
  nested: true,
  includes: "at",
  hidesComments: true,
  readsHidden: true,
  scopedBy: "paths",
  read(fields, { env }) {
    const rule = byPaths(fields, "paths")
    if (isSet(env.OPENCODE_DISABLE_CLAUDE_CODE)) return OFF_FOR_OPENCODE
    if (!rule || rule.globs?.every((glob) => glob === "**")) return always(fields)
    return { ...rule, anyCase: true, impliedGlobs: rule.globs?.flatMap(asGitWould) }
  },
})

export const claudeFile = plainFile(
  "claude",
  "Claude Code",
  ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/AGENTS.md"],
  {
    homePlaces: [".claude/CLAUDE.md"],
    nested: true,
    includes: "at",
    hidesComments: true,
    read(_, { name, base, env }) {
      if (isSet(env.OPENCODE_DISABLE_CLAUDE_CODE) || isSet(env.OPENCODE_DISABLE_CLAUDE_CODE_PROMPT))
        return OFF_FOR_OPENCODE
      return { activation: "always", waitsForOpen: base !== "", isPersonal: name.endsWith(".local.md") }
    },
  },
)

export const geminiFile = plainFile("gemini", "Gemini CLI", ["GEMINI.md"], {
  nested: true,
  includes: "at",
  mostHops: 5,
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

function readCopilot(fields: Fields, globs: RuleHeader | undefined): RuleHeader {
  const excluded = fields.globs("excludeAgent") ?? []
  if (excluded.some((agent) => /^(?:coding|cloud)-agent$/i.test(agent)))
    return { activation: "inactive", gate: gate("review_only") }
  const agents = excluded.length > 0 ? excluded.map((agent) => `!${agent}`) : undefined
  return { ...(!globs || matchesEverything(globs) ? always(fields) : globs), agents }
}

export const copilot = folder("copilot", "Copilot", [".github/instructions"], {
  homePlaces: [".copilot/instructions"],
  nested: true,
  files: /\.instructions\.md$/i,
  ending: ".instructions.md",
  scopedBy: "applyTo",
  read: (fields) => readCopilot(fields, byPaths(fields, "applyTo")),
})

const copilotFile = folder("copilot", "Copilot", [".github/copilot-instructions.md"], {
  homePlaces: [".copilot/copilot-instructions.md"],
  nested: true,
  includes: "at",
  scopedBy: "applyTo",
  read: (fields) => readCopilot(fields, undefined),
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

const turnedOffBy = (key: string): RuleHeader => ({ activation: "inactive", gate: gate("own_off", key) })

const cline = folder("cline", "Cline", [".clinerules", ".cline/rules"], {
  homePlaces: [".cline/rules"],
  // Cline keeps commands and scripts in these three folders.
  ignores: /^(?:workflows|hooks|skills)\//i,
  files: /\.(?:md|markdown|txt)$/i,
  readsHidden: true,
  scopedBy: "paths",
  read(fields) {
    if (fields.flag("disabled")) return turnedOffBy("disabled")
    if (fields.flag("enabled") === false) return turnedOffBy("enabled")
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
// A repository's regular expression could hang the host, so it is not run.
const continueHeader = byAlwaysApply((fields) => (fields.get("regex") ? onRequest : always)(fields))
const TEXT = { files: /\.(?:md|txt)$/i }

export const EDITORS: readonly Dialect[] = [
  claude,
  cursor,
  copilotFile,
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
    readsHidden: true,
    ...continueHeader,
    // An invokable one is a slash command.
    read: (fields, file) => (fields.flag("invokable") ? turnedOffBy("invokable") : continueHeader.read(fields, file)),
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
  geminiFile,
  plainFile("codex", "Codex", ["AGENTS.override.md"], { nested: true }),
  plainFile("cursor", "Cursor", [".cursorrules"]),
  plainFile("windsurf", "Windsurf", [".windsurfrules"]),
  plainFile("roo", "Roo Code", [".roorules"], { yieldsTo: [".roo/rules"] }),
  plainFile("kilo", "Kilo Code", [".kilocoderules"]),
  plainFile("continue", "Continue", [".continuerules"]),
  plainFile("augment", "Augment", [".augment-guidelines"]),
  plainFile("junie", "Junie", [".junie/AGENTS.md"]),
  plainFile("junie", "Junie", [".junie/guidelines.md"], {
    yieldsTo: [".junie/AGENTS.md", ".junie/rules", ".junie/playbook.md"],
  }),
]
