import { foldersAbove } from "../../candidates/discover/walk.ts"
import type { HostLoaded } from "../../candidates/types.ts"
import { instructionFiles } from "../../workspace/opencode/system-text.ts"
import type { Message } from "../host.ts"

/** What tells whether a subfolder's AGENTS.md or CLAUDE.md is ours to send: the host adds some at a read beneath them. */
export class HostFiles {
  /** The folders above the files that were read or written since the last compaction. */
  readonly opened = new Set<string>()
  /** Those that the host has put into the history that is being sent. */
  inHistory: readonly HostLoaded[] = []
  readonly #byMessage = new Map<string, HostLoaded[]>()

  open(paths: readonly string[]): void {
    for (const folder of paths.flatMap(foldersAbove)) this.opened.add(folder)
  }

  /** `sent` gives the names of the items that the model has had so far. */
  learn(id: string, said: ReturnType<Message["read"]>, sent: () => ReadonlySet<string>): void {
    const files = said.flatMap(({ role, text }) => (role === "assistant" ? [] : instructionFiles(text)))
    if (files.length > 0)
      this.#byMessage.set(
        id,
        files.slice(0, 20).map(({ path, following }) => ({ path, sent: following, sentBefore: sent() })),
      )
  }

  /** Forgets the files that the host or a plugin has since taken out of the history. Gives whether there were any. */
  forgetDropped(sentTexts: () => string[]): boolean {
    if (this.inHistory.length === 0) return false
    const sent = new Set(sentTexts().flatMap((text) => instructionFiles(text).map(({ path }) => path)))
    const dropped = this.inHistory.filter(({ path }) => !sent.has(path))
    const kept = (files: readonly HostLoaded[]): HostLoaded[] => files.filter((file) => !dropped.includes(file))
    for (const [id, files] of this.#byMessage) this.#byMessage.set(id, kept(files))
    this.inHistory = kept(this.inHistory)
    return dropped.length > 0
  }

  follow(history: readonly Message[]): void {
    if (this.#byMessage.size > 0) this.inHistory = history.flatMap(({ id }) => this.#byMessage.get(id) ?? [])
  }
}
