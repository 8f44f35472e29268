import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Command } from "commander"
import { type Note, promotedPath, readNotes } from "../../plugin/injector/notes/notebook.ts"
import { namesIn, recordFiles, stateFolder } from "../../records/folders.ts"
import { followWorktree } from "../../records/moved.ts"
import { createFile } from "../../workspace/disk.ts"
import { oneLine, plain } from "../../workspace/text.ts"
import { findWorktree } from "../../workspace/worktree.ts"
import { cell } from "../items/show.ts"
import { printJson, table } from "../terminal.ts"

export function define(command: Command): void {
  command
    .argument("[note]", "a note's id, or its start; without it, this worktree's notes are listed")
    .addHelpText("after", "\nExamples:\n  waybill promote\n  waybill promote 3fa9c1d2")
    .action((id: string | undefined, options: { json?: boolean }) => {
      const worktree = findWorktree(process.cwd())
      const folder = followWorktree(stateFolder(), worktree)
      const notes = namesIn(folder)
        .filter((session) => recordFiles(join(folder, session)).some((name) => name.startsWith("notes")))
        .flatMap((session) => readNotes(stateFolder(), session))
        .sort((a, b) => a.at - b.at)
      if (id === undefined) {
        const waiting = notes.filter((note) => !existsSync(join(worktree, promotedPath(note))))
        return options.json ? printJson(waiting) : console.log(listing(waiting))
      }
      const note = choose(notes, id)
      const path = promote(worktree, note)
      if (options.json) return printJson({ ...note, path })
      console.log(`${plain(note.text)}\n\nWritten to ${path}. Every task in this project now receives it as a rule.`)
      console.log("Edit the file to narrow it, or delete it to take it back.")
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
    throw new Error(`There is no note ${id} in this worktree, or its text was pruned. \`waybill promote\` lists them.`)
  if (matches.some(({ text }) => text !== note.text))
    throw new Error(`Several notes start with ${id}. Give more of the id.`)
  return note
}

function promote(worktree: string, note: Note): string {
  const path = promotedPath(note)
  // With a line of ours between, a note that begins with dashes cannot pass for a second header.
  const text = `---\nrequirement: preferred\n---\n\nA ${note.kind} from an earlier task, confirmed by a person:\n\n${note.text}\n`
  createFile(worktree, path, text, "Edit that file instead.")
  return path
}
