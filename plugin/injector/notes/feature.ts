import { hasJournal } from "../../../records/folders.ts"
import type { Message, ToolCall } from "../../host.ts"
import type { Core, Feature } from "../feature.ts"
import type { Session } from "../session.ts"
import type { EarlierRecords } from "../types.ts"
import { Notebook } from "./notebook.ts"
import { NOTE_TOOL } from "./state.ts"

const KINDS = ["note", "hypothesis", "decision"] as const

const beginsTurn = ({ kind }: Message): boolean => kind === "prompt" || kind === "summary"

/** Joins notes to the injector. */
export function notesFeature(core: Core, hasThreads: boolean): Feature {
  function notebookOf(task: Session): Notebook {
    task.notes.notebook ??= new Notebook(core, task.id, task.facts.parent)
    return task.notes.notebook
  }

  /** The session that began this one's task: its contract's child, or else the root. */
  async function taskOf(session: Session): Promise<Session> {
    const { binding, facts, id } = session
    return !facts.parent || binding?.session === id ? session : taskOf(await core.session(facts.parent))
  }

  function write(task: Session, { kind, text }: ToolCall["input"]): string {
    const place = { thread: task.filter?.active, turn: task.notes.turn }
    return notebookOf(task).write(KINDS.find((each) => each === kind) ?? "note", text, place)
  }

  return {
    tools: [
      {
        name: NOTE_TOOL,
        description: "Keep a short note for the rest of this task.",
        properties: { kind: { type: "string", enum: KINDS }, text: { type: "string" } },
        isOffered: ({ binding, facts }) =>
          Boolean(binding || (hasThreads && !facts.parent) || core.catalog.settings().notes),
        run: async (session, input) => write(await taskOf(session), input),
      },
    ],

    onOpen(session, earlier) {
      if (!earlier?.isOwn) session.notes.inherits = earlier ?? {}
    },

    async onHistory(session, { messages, fresh }) {
      const [state, task] = [session.notes, await taskOf(session)]
      const { inherits } = state
      state.inherits = undefined
      for (const message of fresh) {
        if (beginsTurn(message)) state.turn = message.id
        const inputs = message.read().flatMap(({ call }) => (call?.name === NOTE_TOOL ? [call.input] : []))
        if (inputs.length > 0) state.written.set(message.id, inputs)
        for (const input of inherits ? inputs : []) write(task, input)
      }
      const hasNotes = (id?: string): boolean => id !== undefined && hasJournal(core.state, id, "notes")
      const isCompacted = inherits && messages.some(({ kind }) => kind === "summary")
      if (isCompacted && hasNotes(inherits?.session)) notebookOf(task).inherit(inherits as EarlierRecords)
      // A person may have promoted, deleted or handed over a note since the last turn.
      if (fresh.some(beginsTurn) && hasNotes(task.id)) notebookOf(task).read()
      const { notebook } = task.notes
      if (!notebook) return
      if (task === session) await notebook.forgetUndone(messages)
      const inHistory = messages.flatMap(({ id }) => state.written.get(id) ?? [])
      state.additions = notebook.additions(task.filter?.active, inHistory)
    },

    contribute: async (session) => session.notes,
  }
}
