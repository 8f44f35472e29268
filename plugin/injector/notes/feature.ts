import { hasJournal } from "../../../records/folders.ts"
import { once } from "../../../workspace/memo.ts"
import type { ToolCall } from "../../host.ts"
import type { Core, Feature } from "../feature.ts"
import type { Session } from "../session.ts"
import type { Notebook, Notes } from "./notebook.ts"

const KINDS = ["note", "hypothesis", "decision"] as const
const TOOL = "waybill_note"

interface NoteState {
  /** Present once the task that this session began has a note. */
  notebook?: Notebook
  /** The task's notes as they stood when this turn began, so that a tool loop keeps its cache. */
  notes?: Notes
  /** A V1 fork names no origin, so its notes are taken from the history that it starts with. */
  isNew?: boolean
}

export const noteStateOf = once((_: Session): NoteState => ({}))

/** Joins notes to the injector. Their reader is loaded only once there is a note. */
export function notesFeature(core: Core): Feature {
  async function notebookOf(session: Session): Promise<Notebook> {
    const { Notebook } = await import("./notebook.ts")
    const state = noteStateOf(session)
    state.notebook ??= new Notebook(core, session)
    return state.notebook
  }

  /** The session that began this one's task: its contract's child, or else the root. */
  async function taskOf(session: Session): Promise<Session> {
    const { binding, facts, id } = session
    return !facts.parent || binding?.session === id ? session : taskOf(await core.session(facts.parent))
  }

  async function write(task: Session, { kind, text }: ToolCall["input"]): Promise<string> {
    return (await notebookOf(task)).write(KINDS.find((each) => each === kind) ?? "note", text, task.filter?.active)
  }

  return {
    tools: [
      {
        name: TOOL,
        description: "Keep a short note for the rest of this task.",
        properties: { kind: { type: "string", enum: KINDS }, text: { type: "string" } },
        run: async (session, input) => write(await taskOf(session), input),
      },
    ],

    async onOpen(session, earlier) {
      noteStateOf(session).isNew = !earlier
      if (!earlier || !hasJournal(core.state, earlier.session, "notes")) return
      const notebook = await notebookOf(session)
      if (!earlier.isOwn) notebook.copy(earlier.session)
    },

    async onHistory(session, { fresh, isFirst }) {
      const state = noteStateOf(session)
      const inherited = isFirst && state.isNew ? fresh.flatMap((message) => message.read()) : []
      for (const { call } of inherited) if (call?.name === TOOL) await write(session, call.input)
      if (fresh.some(({ kind }) => kind === "prompt" || kind === "summary"))
        state.notes = noteStateOf(await taskOf(session)).notebook?.read()
    },

    async contribute(session) {
      const { notes } = noteStateOf(session)
      return notes && { additions: notes.additions((await taskOf(session)).filter?.active) }
    },
  }
}
