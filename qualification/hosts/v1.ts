import { createOpencodeClient, type Message, type Part } from "@opencode-ai/sdk/v2/client"
import { STORES } from "../../audit/host-stores.ts"
import { splitModel } from "../../plugin/host.ts"
import type { Adapter, Connection, Sessions, Turn, TurnOptions } from "./types.ts"

const STRICT = { throwOnError: true } as const

function describe(error: { name?: string; data?: object }): string {
  return error.data && "message" in error.data ? String(error.data.message) : (error.name ?? JSON.stringify(error))
}

/** A hook that throws fails the request itself, while a provider's failure is stored on the reply. */
function toTurn(result: { data?: { info: Message; parts: Part[] }; error?: object; response?: Response }): Turn {
  if (!result.response) throw result.error
  if (!result.data) return { text: "", error: describe(result.error ?? {}) }
  const { info } = result.data
  return {
    text: STORES.v1.read(result.data).text,
    ...(info.role === "assistant" && info.error && { error: describe(info.error) }),
  }
}

function sessions({ url, fetch }: Connection): Sessions {
  const client = createOpencodeClient({ baseUrl: url, fetch })
  // V1 wants the directory and the choice of model and agent with every request.
  const known = new Map<string, TurnOptions & { directory: string }>()

  async function recall(sessionID: string, options: TurnOptions = {}) {
    const before = known.get(sessionID)
    const directory = before?.directory ?? (await client.session.get({ sessionID }, STRICT)).data.directory
    const now = { directory, model: options.model ?? before?.model, agent: options.agent ?? before?.agent }
    known.set(sessionID, now)
    return { ...now, where: { sessionID, directory } }
  }

  function toModel(name: string): { providerID: string; modelID: string } {
    const { providerID, id } = splitModel(name)
    return { providerID, modelID: id }
  }

  const stored = async (session: string) => (await client.session.messages((await recall(session)).where, STRICT)).data

  return {
    async createSession(directory, { title, model, agent } = {}) {
      const { data } = await client.session.create({ directory, title }, STRICT)
      known.set(data.id, { directory, model, agent })
      return data.id
    },
    async prompt(session, text, options) {
      const { where, model, agent } = await recall(session, options)
      const parts = [{ type: "text" as const, text }]
      return toTurn(await client.session.prompt({ ...where, agent, model: model ? toModel(model) : undefined, parts }))
    },
    async command(session, command, text = "") {
      const { where, model, agent } = await recall(session)
      return toTurn(await client.session.command({ ...where, model, agent, command, arguments: text }))
    },
    async compact(session) {
      const asked = (await stored(session)).map(({ info }) => info).findLast((info) => info.role === "user")
      if (!asked) return { text: "", error: "Nothing to compact yet" }
      const { providerID, modelID } = asked.model
      const result = await client.session.summarize({ ...(await recall(session)).where, providerID, modelID })
      return toTurn({ ...result, data: result.data ? (await stored(session)).at(-1) : undefined })
    },
    generate: () => Promise.reject(new Error("OpenCode V1 has no generate call")),
    async fork(session) {
      const { where, ...origin } = await recall(session)
      const { data } = await client.session.fork(where, STRICT)
      known.set(data.id, origin)
      return data.id
    },
    abort: async (session) => void (await client.session.abort((await recall(session)).where, STRICT)),
    deleteSession: async (session) => void (await client.session.delete((await recall(session)).where, STRICT)),
    history: async (session) => (await stored(session)).map((raw) => ({ ...STORES.v1.read(raw), raw })),
    dispose: async () => void (await client.global.dispose(STRICT)),
  }
}

export const v1: Adapter = {
  env: {
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    // The WebSocket belongs to the built-in sign-in plugin of `openai`, which acts only on a stored key.
    OPENCODE_EXPERIMENTAL_WEBSOCKETS: "1",
    OPENCODE_AUTH_CONTENT: JSON.stringify({ openai: { type: "api", key: "unused" } }),
  },
  plugins: [],
  providers: { openai: { npm: "@ai-sdk/openai" } },
  standalone: [],
  eventPath: "/global/event",
  readEvent(json) {
    const { payload } = json as { payload: { type: string; properties?: Record<string, unknown> } }
    return { type: payload.type, data: payload.properties ?? {} }
  },
  tools: {
    read: (filePath) => ({ name: "read", input: { filePath } }),
    write: (filePath, content) => ({ name: "write", input: { filePath, content } }),
    edit: (filePath, oldString, newString) => ({ name: "edit", input: { filePath, oldString, newString } }),
    patch: (patchText) => ({ name: "apply_patch", input: { patchText } }),
    shell: (command) => ({ name: "bash", input: { command, description: "Scripted command" } }),
    delegate: (prompt, agent = "general") => ({
      name: "task",
      input: { description: "Scripted task", prompt, subagent_type: agent },
    }),
  },
  sessions,
}
