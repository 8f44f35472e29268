import type { Candidate, Requirement } from "../compiler/types.ts"
import type { Problem } from "../workspace/problem.ts"
import type { Settings } from "../workspace/settings.ts"
import type { Contract } from "./contracts/files.ts"
import type { GateCode } from "./parse/gates.ts"
import type { Activation, Rule } from "./parse/rule.ts"

/** Everything about one call that decides what it receives. Taken from the host and git, never from a file's claims. */
export interface World {
  /** The paths that make rules due, the latest last. They are relative to the worktree, and a folder's ends with a slash. */
  paths: ReadonlySet<string>
  /** Those of them that were written last. */
  writing?: ReadonlySet<string>
  /** Those that were only named, listed or searched since the last step. */
  hints?: ReadonlySet<string>
  /** The rules that hints have brought since the last fold. */
  hinted?: readonly string[]
  /** What has left `paths` and `touchedRules` at a compaction. Required rules stay due for it. */
  retired?: Record<"paths" | "rules", ReadonlySet<string>>
  /** The items of the step before. */
  sent?: ReadonlySet<string>
  agent: string
  /** `provider/id`. */
  model: string
  /** The model's context window in tokens; 0 when the host reports none. */
  window: number
  /** Whether the session is shared, which keeps personal rules out. */
  shared: boolean
  hostLoaded: readonly HostLoaded[]
  /**
   * The folders above the files that were read or written, each with a final slash. Absent where no host is watched, as
   * in a preview: then a touch counts as a read, and the host is taken to send every AGENTS.md.
   */
  opened?: ReadonlySet<string>
  /** What the user has typed. */
  prompts?: readonly string[]
  /** The rules that were in force when the host last ran. The prompts that met their conditions may have been compacted. */
  earlier?: ReadonlySet<string>
  /** The rules whose paths were touched, where those files are not among `paths`: they were too many, or have been pruned. */
  touchedRules?: ReadonlySet<string>
  /** What the session's last call was made from. A rule that has broken since keeps its text from there. */
  lastGood?: LastGood
  /** The host's tools, and `mcp_NAME` for each MCP server. Needed only if the view says so. */
  tools?: readonly string[]
  /** The rules whose `fileContains` an earlier call has met. They stay due when that file changes. */
  contained?: ReadonlySet<string>
  /** What the session sends beside the rules. */
  additions?: readonly Addition[]
  /** Stands in for the branch that is checked out, in a preview. */
  branch?: string
  /** A sub-agent is not offered the contracts. */
  isChild?: boolean
  /** The contract that binds the call. `isDirect` is false for a sub-agent of the one that it was delegated to. */
  bound?: { contract: OpenContract; isDirect: boolean }
}

/** What the disk says at the time of a call, beyond the rules themselves. */
export interface DiskFacts {
  branch: string | null
  now: number
  /** The kinds of project that this is, as opencode-rules names them. */
  projects: readonly string[]
  /** Whether subfolders hold rules, while no rule within reach has globs. */
  onlyNestedRules: boolean
  /** By a rule's name, the first of its verified files that has changed. */
  unverified: ReadonlyMap<string, string>
  /** The names of the rules whose `fileContains` is met. */
  containing: readonly string[]
}

/** All that rules are judged against. */
export type Facts = Omit<World, "branch"> & DiskFacts

/** The rules within reach of a call, as they were read. It never changes: an edit gives another. */
export interface RuleSet {
  rules: readonly Rule[]
  /** The count of every text that one of them may be sent as. */
  tokens: ReadonlyMap<string, number>
  settings: Settings
  hostFiles: readonly HostFile[]
  problems: readonly Problem[]
  /** Apart, since `check` knows all the files and can say more. */
  deadGlobs: readonly Problem[]
  /** The settings files whose faults may hide required rules. */
  brokenSettings: readonly string[]
  /** Only where some of it is kept from before: the set as the disk has it. */
  onDisk?: RuleSet
}

/** A set of rules that stopped no call. After a restart, only its required rules and what they need. */
export interface LastGood extends Pick<RuleSet, "rules"> {
  settings: Pick<Settings, "rules" | "sources">
}

/** An instruction file that the host puts into a call itself. */
export interface HostFile extends Pick<HostLoaded, "path" | "sentBefore"> {
  real: string
  /** Its path in the worktree, if it lies there. */
  name: string | undefined
  label: string
  /** As the call holds it. */
  body: string
  /** Whether that is the file as it is now. A heading alone proves nothing: any file can hold such a line. */
  isWhole: boolean
}

/** An instruction file that the host has headed with its path. */
export interface HostLoaded {
  /** Absolute. */
  path: string
  /** The text from below the heading on. Without it, the host is taken to send the file as it is. */
  sent?: string
  /** Only for one that came in the conversation: the rules that had been sent before it. */
  sentBefore?: ReadonlySet<string>
}

/** A contract as it stood when its delegation began, with the subfolders that may hold its rules. */
export interface OpenContract extends Contract {
  folders: readonly string[]
}

/** One rule as it was found, whatever the world. */
export interface Listing {
  name: string
  dialect: string
  activation: Activation
  globs: readonly string[]
  requirement: Requirement
  origin: string | null
  /** The cost of its richest form; null when Waybill never sends it. */
  tokens: number | null
  /** Why it is inactive. */
  reason: string | null
}

/** What a candidate is made from: a rule, or a text that a session adds. */
export interface Offer {
  name: string
  requirement: Requirement
  /** A team's rules have from a half to one. */
  relevance: number
  role: string
  origin?: string | null
  /** The files that it is for, if not all. */
  appliesTo?: string
  floor?: number
}

/** Text that goes beside the team's rules, such as a note. Its name goes into receipts, so it quotes no conversation. */
export interface Addition extends Offer {
  text: string
  /** Stands in for the text when the budget is tight. */
  summary?: string
}

/** The candidates of one world. Calls that are judged alike mostly get the same object. */
export interface View {
  /** `source_ref` is the rule's name: its path in the worktree, or its layer's name and its path there. */
  candidates: readonly Candidate[]
  /** The names of the candidates that are additions, and so no rules. */
  additions: string[]
  /** The rules that are offered on a hint alone. */
  hinted: readonly string[]
  /** The rules of the files being written, where not all that is due may fit. A fold makes room for them. */
  first: readonly string[]
  /** Why each rule that stays out does so, by its name. */
  gates: ReadonlyMap<string, GateCode>
  /** Ids that the bundle must hold. One without a candidate stands for a required rule that could not be read. */
  requiredIds: readonly string[]
  /** Tokens for all the blocks of a call, delimiters included. */
  budget: number
  branch: string | null
  containing: readonly string[]
  problems: readonly Problem[]
  rules: readonly Listing[]
  settings: Settings
  /** What it was judged from. */
  ruleSet: RuleSet
  /** For a rule or a settings file that stops a call: its file and line, and what is wrong there. */
  describeStop(name: string): string
  /** Whether sharing the session could keep a rule out: one that is personal, or that names its readers. */
  sharingMatters: boolean
  toolsMatter: boolean
  /** Whether more may fall due as a session goes on. */
  mayGrow: boolean
  /** The names of the rules that are due for a touched file: those that match it, and those that match any. */
  rulesFor(path: string): string[]
}
