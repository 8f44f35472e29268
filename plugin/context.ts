import type { Header } from "../records/types.ts"
import type { Author } from "../records/writer.ts"
import type { HostPort } from "./host.ts"

/** What each part of the plugin is given. The parts share nothing else, and the observer gets only its `author`. */
export interface PluginContext {
  host: HostPort
  worktree: string
  state: string
  /** The worktree's folder of records. */
  folder: string
  store: string
  log(error: unknown): void
  author(writer: Header["writer"]): Author
}

/** The one error that may leave a hook. It stops the call, or the tool, on purpose. */
export class Stop extends Error {}
