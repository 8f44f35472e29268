import type { Candidate, Requirement } from "../compiler/types.ts"
import type { Problem } from "../workspace/problem.ts"
import type { Settings } from "../workspace/settings.ts"
import type { Contract, ContractFile } from "./contracts/files.ts"
import type { GateCode } from "./parse/gates.ts"
import type { Activation } from "./parse/item.ts"

/** Everything about one call that decides what it receives. Taken from the host and git, never from a file's claims. */
export interface World {
  /** Files and folders touched so far, relative to the worktree with forward slashes. A folder ends with one. Only ever grows. */
  paths: ReadonlySet<string>
  agent: string
  /** `provider/id`. */
  model: string
  /** The model's context window in tokens; 0 when the host reports none. */
  window: number
  /** Whether the session is shared, which keeps personal items out. */
  shared: boolean
  hostLoaded: readonly HostLoaded[]
  /**
   * The folders above the files that were read or written, each with a final slash. Absent where no host is watched, as
   * in a preview: then a touch counts as a read, and the host is taken to send every AGENTS.md.
   */
  opened?: ReadonlySet<string>
  /** What the user has typed. Only ever grows. */
  prompts?: readonly string[]
  /** The items that were in force when the host last ran. The prompts that met their conditions may have been compacted. */
  earlier?: ReadonlySet<string>
  /** The host's tools, and `mcp_NAME` for each MCP server. Needed only if the view says so. */
  tools?: readonly string[]
  /** Since the last view for these `paths` there was no prompt, and no tool that can write. Only the items in force are checked then. */
  isQuiet?: boolean
  /** Stands in for the branch that is checked out, in a preview. */
  branch?: string
  /** A sub-agent is not offered the contracts. */
  isChild?: boolean
  /** The contract that binds the call. `isDirect` is false for a sub-agent of the one that it was delegated to. */
  bound?: { contract: OpenContract; isDirect: boolean }
}

/** An instruction file that the host has headed with its path. */
export interface HostLoaded {
  /** Absolute. */
  path: string
  /** The text from below the heading on. Without it, the host is taken to send the file as it is. */
  sent?: string
  /** Only for one that came in the conversation: the items that had been sent before it. */
  except?: ReadonlySet<string>
}

/** A contract as it stood when its delegation began, with the subfolders that may hold its items. */
export interface OpenContract extends Contract {
  folders: readonly string[]
}

/** One item as it was found, whatever the world. */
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

/** What a candidate is made from: an item, or a text that a session adds. */
export interface Offer {
  name: string
  requirement: Requirement
  /** A team's items have from a half to one. */
  relevance: number
  role: string
  origin?: string | null
  floor?: number
}

/** Text that goes beside the team's items, such as a note. Its name goes into receipts, so it quotes no conversation. */
export interface Addition extends Offer {
  text: string
  /** Stands in for the text when the budget is tight. */
  summary?: string
}

/** The candidates of one world. A catalog returns the same object for as long as nothing that matters has changed. */
export interface View {
  /** `source_ref` is the item's name: its path in the worktree, or its layer's name and its path there. */
  candidates: readonly Candidate[]
  /** The names of the candidates that are additions, and so no rules. */
  additions?: string[]
  /** Why each item that stays out does so, by its name. */
  gates: ReadonlyMap<string, GateCode>
  /** Ids that the bundle must hold. One without a candidate stands for a required item that could not be read. */
  requiredIds: readonly string[]
  /** Tokens for all the blocks of a call, delimiters included. */
  budget: number
  branch: string | null
  problems: readonly Problem[]
  items: readonly Listing[]
  settings: Settings
  /** Whether sharing the session could keep an item out: one that is personal, or that names its readers. */
  sharingMatters: boolean
  toolsMatter: boolean
  /** Whether more may fall due as a session goes on. */
  mayGrow: boolean
  /** The names of the rules that are due for a touched file: those that match it, and those that match any. */
  rulesFor(path: string): string[]
}

export interface Catalog {
  /** Checks the files and judges them for this world. Trouble with a file is a problem in the view. Only a broken contract throws. */
  view(world: World): Promise<View>
  /** As `view`, but it also searches the folders that the world has not touched. Too slow for a model call. */
  survey(world: World): Promise<View>
  settings(): Promise<Settings>
  contracts(): readonly ContractFile[]
  /** What the block says about contracts in this world: a child's brief, or the lead's list. */
  contractTexts(world: World): readonly Addition[]
  /** Throws a ContractError if the contract cannot be kept. It searches all subfolders, so it is not for every call. */
  open(contract: Contract, hostLoaded: World["hostLoaded"]): Promise<OpenContract>
}
