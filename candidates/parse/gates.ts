type Words = (...facts: string[]) => string

/** Every reason for which a rule can stay out of a call. Records hold these codes, so none is ever renamed. */
const WORDS = {
  empty: () => "it has no text",
  unreadable: () => "it could not be read, so its scope is unknown",
  broken: (line) => `line ${line} could not be understood, so its scope is unknown`,
  damaged: (line) => `its text is damaged at line ${line}`,
  not_mdc: () => "Cursor reads only .mdc files",
  no_paths: () => "its empty `paths` turns it off",
  other_machine: () => "its `os` or `ci` is for another machine",
  review_only: () => "its `excludeAgent` keeps it for code review",
  claude_off: () => "OPENCODE_DISABLE_CLAUDE_CODE is set",
  older_file: (tool, newer) => `${tool} reads it only where there is no ${newer}`,
  out_of_reach: () => "it is offered on request, and the agent has no path to a layer's file",
  disabled: (glob) => `\`rules\` turns it off with "${glob}"`,
  disabled_by_user: (glob) => `\`rules\` in your own config turns it off with "${glob}"`,
  own_off: (key) => `its own \`${key}\` turns it off`,
  excluded: (glob) => `\`claudeMdExcludes\` in Claude's settings turns it off with "${glob}"`,
  only_includes: () => "it only includes other files, which are rules of their own",
  masked: () => "the experiment leaves it out",
  retired: () => "its header says that it is superseded",
  decision_ended: (status) => `the decision is ${status}`,
  decision_open: () => "the decision is not accepted",
  paths: (globs, base) =>
    `paths: no file read or written so far ${globs ? `matches ${globs}` : "lies"}${base && ` under ${base}`}`,
  paths_retired: () => "paths: none of its files has been read or written since shortly before the last compaction",
  unopened: (base) => `paths: no file under ${base} has been read or written`,
  keywords: (wanted) => `keywords: no prompt so far holds ${wanted}`,
  commands: (wanted) => `command: no prompt so far begins with ${wanted}`,
  tools: (wanted) => `tools: OpenCode does not have ${wanted}`,
  projects: (wanted) => `project: this is no ${wanted} project`,
  contains: (wanted) => `fileContains: no file touched so far holds ${wanted}`,
  agents: (wanted, agent) => `agents: it is for ${wanted}, and the agent is ${agent || "not known"}`,
  models: (wanted, model) => `models: it is for ${wanted}, and the model is ${model || "not known"}`,
  branches: (wanted, own) =>
    `branches: it is for ${wanted}, and ${own ? `the branch is ${own}` : "no branch is checked out"}`,
  expired: (moment) => `it expired at ${moment}`,
  unverified: (path) =>
    `verified: ${path} has changed or cannot be read: check the rule, then renew the digest in its header`,
  budget_unknown: () => "a broken config hides the budget, so only required rules go",
  contract_withholds: (contract) => `contract: ${contract} withholds it`,
  contract_omits: (contract) => `contract: ${contract} does not name it in \`receives\``,
  shared_personal: () => "audience: it is personal, and the session is shared",
  shared_readers: () => "audience: it names its readers, and the session is shared with anyone who has the link",
  audience_unknown: (whose) =>
    `audience: it names its readers, and the audience is not known: set \`audience\` in ${whose} config`,
  outsiders: (names) => `audience: its readers do not include ${names}`,
  missing_dependency: () => "it depends on a missing rule",
  outranked: (rule) => `it would supersede ${rule}, which a layer requires`,
  superseded: (rule) => `it is superseded by ${rule}`,
  duplicate: (rule) => `it mirrors ${rule}, which stands for both`,
  host_file: () => "OpenCode is expected to load it itself",
  host_loads: (file) => (file ? `the host loads the same text from ${file}` : "the host loads it itself"),
} satisfies Record<string, Words>

export type GateCode = keyof typeof WORDS

const WITHHELD: GateCode[] = ["shared_personal", "shared_readers", "outsiders"]
const BLOCKED: GateCode[] = ["unreadable", "broken", "damaged", "unverified", "audience_unknown", "missing_dependency"]
const FRESHNESS: GateCode[] = ["retired", "decision_ended", "expired", "unverified", "superseded"]
const AUTHORITY: GateCode[] = [...WITHHELD, "audience_unknown", "decision_open", "budget_unknown", "outranked"]

/** Why a rule stays out of a call. */
export interface Gate {
  code: GateCode
  facts: readonly string[]
  /** The compiler's gate that it closes. */
  kind: "scope" | "freshness" | "authority"
  /**
   * `idle`: it is not due. `withheld`: it is not for these readers, and its group stays out with it.
   * `blocked`: it is due and cannot go, so its group stays out too, and if it is required the call stops.
   */
  effect: "idle" | "withheld" | "blocked"
  /** Where any one binding would have done, the others that failed. */
  also?: readonly Gate[]
}

export function gate(code: GateCode, ...facts: string[]): Gate {
  const kind = FRESHNESS.includes(code) ? "freshness" : AUTHORITY.includes(code) ? "authority" : "scope"
  return {
    code,
    facts,
    kind,
    effect: BLOCKED.includes(code) ? "blocked" : WITHHELD.includes(code) ? "withheld" : "idle",
  }
}

export function describeGate({ code, facts, also = [] }: Gate): string {
  return [(WORDS[code] as Words)(...facts), ...also.map(describeGate)].join("; ")
}
