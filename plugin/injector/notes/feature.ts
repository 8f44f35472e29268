import type { Addition } from "../../../candidates/types.ts"
import { hasJournal } from "../../../records/folders.ts"
import { once } from "../../../workspace/memo.ts"
import type { Message, ToolCall } from "../../host.ts"
import type { Core, Feature } from "../feature.ts"
import type { EarlierRecords, Session } from "../session.ts"
import type { Notebook } from "./notebook.ts"

export const NOTE_TOOL = "waybill_note"
const KINDS = ["note", "hypothesis", "decision"] as const

interface NoteState {
  /** The message that began the latest turn. */
  turn?: string
  /** The notes that each message of the history wrote. */
  written: Map<string, ToolCall["input"][]>
  additions: readonly Addition[]
  /** Until the first call of a session that has no records of its own: its origin's, if it is known to be a fork. */
  inherits?: Partial<EarlierRecords>
}

const stateOf = once((_: Session): NoteState => ({ written: new Map(), additions: [] }))
/** For each task that has a note. */
const notebooks = new WeakMap<Session, Notebook>()
const beginsTurn = ({ kind }: Message): boolean => kind === "prompt" || kind === "summary"

/** Joins notes to the injector. Their reader is loaded only once there is a note. */
export function notesFeature(core: Core, hasThreads: boolean): Feature {
  async function notebookOf(task: Session): Promise<Notebook> {
    const { Notebook } = await import("./notebook.ts")
    return notebooks.get(task) ?? (notebooks.set(task, new Notebook(core, task)).get(task) as Notebook)
  }

  /** The session that began this one's task: its contract's child, or else the root. */
  async function taskOf(session: Session): Promise<Session> {
    const { binding, facts, id } = session
    return !facts.parent || binding?.session === id ? session : taskOf(await core.session(facts.parent))
  }

  async function write(task: Session, { kind, text }: ToolCall["input"]): Promise<string> {
    const place = { thread: task.filter?.active, turn: stateOf(task).turn }
    return (await notebookOf(task)).write(KINDS.find((each) => each === kind) ?? "note", text, place)
  }

  return {
    tools: [
      {
        name: NOTE_TOOL,
        description: "Keep a short note for the rest of this task.",
        properties: { kind: { type: "string", enum: KINDS }, text: { type: "string" } },
        isOffered: async ({ binding, facts }) =>
          Boolean(binding || (hasThreads && !facts.parent) || (await core.catalog.settings()).notes),
        run: async (session, input) => write(await taskOf(session), input),
      },
    ],

    onOpen(session, earlier) {
      if (!earlier?.isOwn) stateOf(session).inherits = earlier ?? {}
    },

    async onHistory(session, { messages, fresh }) {
      const [state, task] = [stateOf(session), await taskOf(session)]
      const { inherits } = state
      state.inherits = undefined
      for (const message of fresh) {
        if (beginsTurn(message)) state.turn = message.id
        const inputs = message.read().flatMap(({ call }) => (call?.name === NOTE_TOOL ? [call.input] : []))
        if (inputs.length > 0) state.written.set(message.id, inputs)
        for (const input of inherits ? inputs : []) await write(task, input)
      }
      const hasNotes = (id?: string): boolean => id !== undefined && hasJournal(core.state, id, "notes")
      const isCompacted = inherits && messages.some(({ kind }) => kind === "summary")
      if (isCompacted && hasNotes(inherits?.session)) (await notebookOf(task)).inherit(inherits as EarlierRecords)
      // A person may have promoted, deleted or handed over a note since the last turn.
      if (fresh.some(beginsTurn) && hasNotes(task.id)) (await notebookOf(task)).read()
      const notebook = notebooks.get(task)
      if (!notebook) return
      if (task === session) await notebook.forgetUndone(messages)
      const inHistory = messages.flatMap(({ id }) => state.written.get(id) ?? [])
      const additions = notebook.additions(task.filter?.active, inHistory)
      if (JSON.stringify(additions) !== JSON.stringify(state.additions)) state.additions = additions
    },

    contribute: async (session) => stateOf(session),
  }
}
