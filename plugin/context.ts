import type { Header } from "../records/types.ts"
import type { Author } from "../records/writer.ts"
import type { HostPort } from "./host.ts"

/** How trouble reaches the user. Nothing of it reaches the model. */
export interface Reporter {
  tell(message: string, session?: string): void
  /** Logs an error of ours and tells the user. `effect` says what it cost them. */
  report(error: unknown, effect?: string): void
  /** For an error that may have cost a call its rules. Throws `Stop` unless it is certain that none is required. */
  stopIfRequired(error: unknown): void
}

/** Where the injector finds its rules and the user's settings. Only an experiment gives other than the usual. */
export interface RuleSource {
  worktree: string
  env: NodeJS.ProcessEnv
  /** The items that are left out, and `.waybill/contracts` to offer no contract. */
  masked?: readonly string[]
  /** Files that count as touched from the start. */
  paths?: readonly string[]
  /** In place of the worktree's own, so that the runs' blocks do not differ by it. */
  tag?: string
}

/** What each part of the plugin is given. The parts share nothing else, and the observer gets only its `author`. */
export interface PluginContext extends Reporter {
  host: HostPort
  worktree: string
  rules: RuleSource
  state: string
  /** The worktree's folder of records. */
  folder: string
  store: string
  author(writer: Header["writer"]): Author
}

/** The one error that may leave a hook. It stops the call, or the tool, on purpose. */
export class Stop extends Error {}
