interface GateRule {
  /** The compiler's gate that it closes. */
  kind: "scope" | "freshness" | "authority"
  /**
   * `idle`: the item is not due. `withheld`: it is not for these readers, and its group stays out with it.
   * `blocked`: it is due and cannot go, so its group stays out too, and if it is required the call stops.
   */
  effect: "idle" | "withheld" | "blocked"
  words(...facts: string[]): string
}

const rule = (kind: GateRule["kind"], words: GateRule["words"], effect: GateRule["effect"] = "idle"): GateRule => ({
  kind,
  effect,
  words,
})

/** Every reason for which an item can stay out of a call. Records hold these codes, so none is ever renamed. */
const GATES = {
  // Its file says so, whatever the call.
  empty: rule("scope", () => "it has no text"),
  broken: rule(
    "scope",
    (line) => `${line ? `line ${line} could not be understood` : "it could not be read"}, so its scope is unknown`,
    "blocked",
  ),
  not_mdc: rule("scope", () => "Cursor reads only .mdc files"),
  no_paths: rule("scope", () => "its empty `paths` turns it off"),
  other_machine: rule("scope", () => "its `os` or `ci` is for another machine"),
  retired: rule("freshness", () => "its header says that it is superseded"),
  decision_ended: rule("freshness", (status) => `the decision is ${status}`),
  decision_open: rule("authority", () => "the decision is not accepted"),
  // It is not for this call.
  paths: rule(
    "scope",
    (globs, base) => `paths: no file touched so far ${globs ? `matches ${globs}` : "lies"}${base && ` under ${base}`}`,
  ),
  agents: rule("scope", (wanted, agent) => `agents: it is for ${wanted}, and the agent is ${agent || "not known"}`),
  models: rule("scope", (wanted, model) => `models: it is for ${wanted}, and the model is ${model || "not known"}`),
  branches: rule(
    "scope",
    (wanted, branch) =>
      `branches: it is for ${wanted}, and ${branch ? `the branch is ${branch}` : "no branch is checked out"}`,
  ),
  expired: rule("freshness", (moment) => `it expired at ${moment}`),
  unverified: rule(
    "freshness",
    (path) => `verified: ${path} has changed or cannot be read: check the item, then renew the digest in its header`,
    "blocked",
  ),
  budget_unknown: rule("authority", () => "a broken config hides the budget, so only required items go"),
  contract_withholds: rule("scope", (contract) => `contract: ${contract} withholds it`),
  contract_omits: rule("scope", (contract) => `contract: ${contract} does not name it in \`receives\``),
  // It is not for these readers.
  shared_personal: rule("authority", () => "audience: it is personal, and the session is shared", "withheld"),
  shared_readers: rule(
    "authority",
    () => "audience: it names its readers, and the session is shared with anyone who has the link",
    "withheld",
  ),
  audience_unknown: rule(
    "authority",
    (whose) => `audience: it names its readers, and the audience is not known: set \`audience\` in ${whose} config`,
    "blocked",
  ),
  outsiders: rule("authority", (names) => `audience: its readers do not include ${names}`, "withheld"),
  // Another item, or the host, has a say.
  missing_dependency: rule("scope", () => "it depends on a missing item", "blocked"),
  outranked: rule("authority", (item) => `it would supersede ${item}, which a higher layer requires`),
  superseded: rule("freshness", (item) => `it is superseded by ${item}`),
  duplicate: rule("scope", (item) => `it mirrors ${item}, which stands for both`),
  host_file: rule("scope", () => "loading it is left to the host"),
  host_loads: rule("scope", (file) =>
    file ? `the host loads the same text from ${file}` : "the host loads it itself",
  ),
}

export type GateCode = keyof typeof GATES

/** Why an item stays out of a call. */
export interface Gate extends Omit<GateRule, "words"> {
  code: GateCode
  facts: readonly string[]
  /** Where any one binding would have done, the others that failed. */
  also?: readonly Gate[]
}

export function gate(code: GateCode, ...facts: string[]): Gate {
  return { code, facts, kind: GATES[code].kind, effect: GATES[code].effect }
}

export function describeGate({ code, facts, also = [] }: Gate): string {
  return [GATES[code].words(...facts), ...also.map(describeGate)].join("; ")
}
