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
  /** Present once the task that this session began has a note. */
  notebook?: Notebook
  /** The message that began the latest turn. */
  turn?: string
  /** The notes that each message of the history wrote. */
  written: Map<string, unknown[]>
  additions: readonly Addition[]
  /** Until the first call of a session that has no records of its own: its origin's, if it is known to be a fork. */
  inherits?: Partial<EarlierRecords>
}

const stateOf = once((_: Session): NoteState => ({ written: new Map(), additions: [] }))
const beginsTurn = ({ kind }: Message): boolean => kind === "prompt" || kind === "summary"

/** Joins notes to the injector. Their reader is loaded only once there is a note. */
export function notesFeature(core: Core, hasThreads: boolean): Feature {
  async function notebookOf(session: Session): Promise<Notebook> {
    const { Notebook } = await import("./notebook.ts")
    const state = stateOf(session)
    state.notebook ??= new Notebook(core, session)
    return state.notebook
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
        if (inputs.length > 0)
          state.written.set(
            message.id,
            inputs.map(({ text }) => text),
          )
        for (const input of inherits ? inputs : []) await write(task, input)
      }
      // A person may have promoted, deleted or handed over a note since the last turn.
      if (
        fresh.some(beginsTurn) &&
        [task.id, inherits?.session].some((id) => id && hasJournal(core.state, id, "notes"))
      ) {
        const notebook = await notebookOf(task)
        if (inherits?.session && messages.some(({ kind }) => kind === "summary"))
          notebook.inherit(inherits as EarlierRecords)
        notebook.read()
      }
      const { notebook } = stateOf(task)
      if (!notebook) return
      if (task === session) await notebook.forgetUndone(messages)
      const additions = notebook.additions(
        task.filter?.active,
        messages.flatMap(({ id }) => state.written.get(id) ?? []),
      )
      if (JSON.stringify(additions) !== JSON.stringify(state.additions)) state.additions = additions
    },

    contribute: async (session) => stateOf(session),
  }
}
