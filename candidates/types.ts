import type { Candidate } from "../compiler/types.ts"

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
}

/** Something wrong with a user's file. */
export interface Problem {
  path: string
  line?: number
  message: string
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
}

export interface Catalog {
  /** Checks the files and judges them for this world. Trouble with a file is a problem in the view, never a throw. */
  view(world: World): Promise<View>
  close(): void
}
