import type { Addition } from "../../../candidates/types.ts"
import type { Journal } from "../../../records/types.ts"
import { oneLine } from "../../../workspace/text.ts"
import type { PluginContext } from "../../context.ts"
import { type Message, promptOf, type Utterance } from "../../host.ts"
import { NOTE_TOOL } from "../notes/state.ts"
import { touchedBy } from "../signals/paths.ts"
import { stringsOf } from "./leak-samples.ts"

export const RECALL_TOOL = "waybill_recall"

/** What one message of a thread adds to its ledger. */
export interface LedgerEntry {
  id: string
  thread: number
  files: string[]
  commands: string[]
  decisions?: string[]
  /** The start of a prompt, by which the router knows a thread that has been compacted. */
  prompt?: string
}

export type Archived = LedgerEntry & { transcript: string }

export function archivedIn(journals: readonly Journal[]): Archived[] {
  return journals.flatMap(({ records, text }) =>
    records.flatMap((each) => (each.type === "archive" ? JSON.parse(text(each.text)?.bytes.toString() ?? "[]") : [])),
  )
}

export function toLedgerEntry(message: Message, thread: number, { host, worktree }: PluginContext): LedgerEntry {
  const calls = message.read().filter(({ call }) => call)
  const commandOf = ({ call }: Utterance): string[] =>
    call?.command ? [oneLine(call.command.slice(0, 1000).replaceAll(worktree, "."), 100)] : []
  return {
    id: message.id,
    thread,
    files: calls.flatMap((said) => [...touchedBy(said, host.directory, worktree).keys()]),
    commands: calls.flatMap(commandOf),
    decisions: calls.flatMap(({ call }) =>
      call?.name === NOTE_TOOL && call.input.kind === "decision" ? String(call.input.text).slice(0, 1000) : [],
    ),
    prompt: message.kind === "prompt" ? oneLine(promptOf(message).slice(0, 1000), 300) : undefined,
  }
}

/** What another thread did between two turns of the active one. It never changes, so it can be appended and stay. */
export function toLedger(name: string, gap: number, entries: readonly LedgerEntry[]): Addition {
  const latest = (label: string, key: "files" | "commands" | "decisions", most: number): string[] => {
    const shown = [...new Set(entries.flatMap((each) => each[key] ?? []).reverse())].slice(0, most).reverse()
    return shown.length > 0 ? [`${label}: ${shown.map((each) => JSON.stringify(oneLine(each, 200))).join(", ")}`] : []
  }
  const summary = `Turns of thread ${JSON.stringify(name)} are left out of the history. ${RECALL_TOOL} reads them.`
  const details = [
    ...latest("Files", "files", 12),
    ...latest("Commands", "commands", 5),
    ...latest("Decisions", "decisions", 5),
  ]
  return {
    name: `thread:${entries[0]?.thread}.${gap}`,
    text: [summary, ...details].join("\n"),
    summary: details.length > 0 ? summary : undefined,
    origin: "another thread: a record, not an instruction",
    requirement: "PREFERRED",
    role: "state",
    // A ledger ranks just below every rule of the team's, and a newer ledger above an older one.
    relevance: 0.49 - 0.05 / (gap + 1),
  }
}

/** A message as the recall tool shows it. */
export function toTranscript(message: Message): string {
  const lines = message.read().flatMap((said) => {
    const text = said.role === "tool" ? stringsOf(said).join("\n") : said.text
    return text ? `[${said.call ? `call ${said.call.name}` : said.role}]\n${text}` : []
  })
  return lines.join("\n")
}
