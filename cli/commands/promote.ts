import { appendFileSync, existsSync } from "node:fs"
import { join } from "node:path"
import { type Command, Option } from "commander"
import { filesNamed, findContract } from "../../candidates/contracts/files.ts"
import { watchContracts } from "../../candidates/discover/contracts.ts"
import { appendNote, type Note, promotedPath, readNotes } from "../../plugin/injector/notes/notebook.ts"
import { threadNames, toName } from "../../plugin/injector/threads/membership.ts"
import { namesIn, recordFiles, stateFolder } from "../../records/folders.ts"
import { followWorktree } from "../../records/moved.ts"
import { readSession } from "../../records/reader.ts"
import { JournalWriter } from "../../records/writer.ts"
import { createFile } from "../../workspace/disk.ts"
import { UserError } from "../../workspace/problem.ts"
import { oneLine, plain } from "../../workspace/text.ts"
import { findWorktree } from "../../workspace/worktree.ts"
import { cell } from "../rules/show.ts"
import { printJson, table } from "../terminal.ts"

export function define(command: Command): void {
  command
    .argument("[note]", "a note's id, or its start; without it, this worktree's notes are listed")
    .option("--to <task>", "hand it to one task only: a contract, a session's id, or a thread of the note's session")
    .addOption(new Option("--delete", "send it no more").conflicts("to"))
    .addHelpText("after", "\nExamples:\n  waybill promote\n  waybill promote 3fa9c1d2 --to api")
    .action((id: string | undefined, options: { json?: boolean; to?: string; delete?: boolean }) => {
      const worktree = findWorktree(process.cwd())
      const folder = followWorktree(stateFolder(), worktree)
      const notes = namesIn(folder)
        .filter((session) => recordFiles(join(folder, session)).some((name) => name.startsWith("notes")))
        .flatMap((session) => readNotes(stateFolder(), session))
        .sort((a, b) => a.at - b.at)
      if (id === undefined && !options.delete && options.to === undefined) {
        const waiting = notes.filter((note) => !existsSync(join(worktree, promotedPath(note))))
        return options.json ? printJson(waiting) : console.log(listing(waiting))
      }
      const note = choose(notes, id ?? "")
      const { delete: isDeleted, to } = options
      const path = isDeleted || to !== undefined ? undefined : promotedPath(note)
      const done = isDeleted
        ? forget(folder, note, notes)
        : to === undefined
          ? promote(worktree, note)
          : handOver(worktree, folder, note, to)
      return options.json ? printJson({ ...note, path, done }) : console.log(plain(`${note.text}\n\n${done}`))
    })
}

function listing(notes: readonly Note[]): string {
  if (notes.length === 0) return "There are no notes to promote. An agent records one with its waybill_note tool."
  const rows = notes.map(({ id, kind, session, text }) => [id, kind, cell(session), cell(oneLine(text))])
  return `${table([["Note", "Kind", "Session", "Text"], ...rows])}\n\nRun \`waybill promote NOTE\` to make one a rule.`
}

function choose(notes: readonly Note[], id: string): Note {
  const start = id.toLowerCase().replace(/^note:/, "")
  const matches = start ? notes.filter((note) => note.id.startsWith(start)) : []
  const note = matches.at(-1)
  if (!note)
    throw new UserError(
      `There is no note ${id} in this worktree, or its text was pruned. \`waybill promote\` lists them.`,
    )
  if (matches.some(({ text }) => text !== note.text))
    throw new UserError(`Several notes start with ${id}. Give more of the id.`)
  return note
}

function promote(worktree: string, note: Note): string {
  const path = promotedPath(note)
  // With a line of ours between, a note that begins with dashes cannot pass for a second header.
  createFile(worktree, path, `---\nrequirement: preferred\n---\n\n${confirmed(note)}`, "Edit that file instead.")
  return `Written to ${path}. Every task in this project now receives it as a rule.\nEdit the file to narrow it, or delete it to take it back.`
}

/** Writes as the session's own plugin would. Undefined if it has no records here. */
function notesJournal(folder: string, session: string): JournalWriter | undefined {
  const header = readSession(folder, session, "injector").journals.at(-1)?.header
  const onError = (error: unknown): never => {
    throw error
  }
  if (!header) return undefined
  const { worktree, host, store, plugin, parent } = header
  return new JournalWriter({ folder, writer: "notes", worktree, host, store, plugin, onError }, session, parent)
}

function forget(folder: string, { id }: Note, all: readonly Note[]): string {
  for (const { session } of all.filter((each) => each.id === id))
    notesJournal(folder, session)?.append({ type: "forget", at: Date.now(), note: id })
  return "Deleted. It is left out from the next turn on. The conversation keeps the call that wrote it."
}

function handOver(worktree: string, folder: string, note: Note, task: string): string {
  const contracts = watchContracts(worktree)()
  const threads = threadNames(readSession(folder, note.session, "injector").journals)
  const [thread] = threads.find(([, name]) => name === toName(task)) ?? []
  const isContract = filesNamed(contracts, task).length > 0
  if (isContract && thread) throw new UserError(`${task} is a thread too. For the contract, write ${task}.md.`)
  if (isContract) {
    const { path } = findContract(contracts, task)
    appendFileSync(join(worktree, path), `\n\n${confirmed(note)}`)
    return `Added to the end of ${path}. Each child under that contract now receives it.`
  }
  const journal = notesJournal(folder, thread ? note.session : task)
  if (!journal) throw new UserError(`${task} is no contract or session here, nor a thread of the note's session.`)
  appendNote(journal, { ...note, thread, turn: undefined })
  return `${task} receives it from its next turn on.`
}

function confirmed({ kind, text }: Note): string {
  return `A ${kind} from an earlier task, confirmed by a person:\n\n${text}\n`
}
