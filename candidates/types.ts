import type { Candidate, Requirement } from "../compiler/types.ts"

/** Everything about one call that decides what it receives. Taken from the host and git, never from a file's claims. */
export interface World {
  /** Files mentioned, read or edited so far, relative to the worktree with forward slashes. Only ever grows. */
  paths: ReadonlySet<string>
  agent: string
  /** `provider/id`. */
  model: string
  /** The model's context window in tokens; 0 when the host reports none. */
  window: number
  /** Whether the session is shared, which keeps personal items out. */
  shared: boolean
  /** Absolute paths of the instruction files that the host put into this call itself. */
  hostLoaded: readonly string[]
  /** Stands in for the branch that is checked out, in a preview. */
  branch?: string
}

/** Something wrong with a user's file. */
export interface Problem {
  path: string
  line?: number
  message: string
}

export type Activation = "always" | "paths" | "on-request" | "inactive"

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
}

/** A folder of items outside the worktree, mounted by the user's own config. */
export interface Layer {
  name: string
  kind: "organisation" | "team" | "personal"
  /** Absolute. */
  path: string
  /** Absolute folders, or globs of them. */
  projects: "all" | readonly string[]
}

/** The project's and the user's config as they take effect. `layers` holds absolute paths: never record it. */
export interface Settings {
  /** Null leaves it to the model's window. "unknown" when a broken config hides it, so only required items go. */
  budget: number | "unknown" | null
  /** Everyone who may see a session, in lower case. Null when it is not set, or a broken config may hide a member. */
  audience: readonly string[] | null
  /** Whether the user's own config names an audience. A project's word alone unlocks nothing in a layer. */
  audienceFromUser: boolean
  layers: readonly Layer[]
  threads: "off" | "manual" | "auto"
  router_model?: string
  retention_mb: number
  export: { otlp?: string }
}

/** The candidates of one world. A catalog returns the same object for as long as nothing that matters has changed. */
export interface View {
  /** `source_ref` is the item's name: its path in the worktree, or its layer's name and its path there. */
  candidates: readonly Candidate[]
  /** Ids that the bundle must hold. One without a candidate stands for a required item that could not be read. */
  requiredIds: readonly string[]
  /** Tokens for the whole block, delimiters included. */
  budget: number
  branch: string | null
  problems: readonly Problem[]
  items: readonly Listing[]
  settings: Settings
  /** Whether sharing the session could keep an item out: one that is personal, or that names its readers. */
  sharingMatters: boolean
}

export interface Catalog {
  /** Checks the files and judges them for this world. Trouble with a file is a problem in the view, never a throw. */
  view(world: World): Promise<View>
  /** As `view`, but it also searches the folders that the world has not touched. Too slow for a model call. */
  survey(world: World): Promise<View>
  close(): void
}
