import { pathToFileURL } from "node:url"
import type { HostRequest } from "../../audit/host-server.ts"
import { STORES } from "../../audit/host-stores.ts"
import { splitModel } from "../../plugin/host.ts"
import { type Adapter, failedTurn, type Sessions, type Turn, type TurnOptions } from "./types.ts"

interface HostError {
  name?: string
  data?: { message?: string }
}

type Reply = { info: { role: string; error?: HostError; model?: object } }

const describe = (error: HostError): string => error.data?.message ?? error.name ?? JSON.stringify(error)

/** A provider's failure is stored on the reply. */
function toTurn(reply: Promise<Reply | undefined>): Promise<Turn> {
  return reply.then((message) => {
    const error = message?.info.error
    return { text: STORES.v1.read(message).text, ...(error && { error: describe(error) }) }
  }, failedTurn)
}

function sessions(request: HostRequest): Sessions {
  // V1 wants the directory and the choice of model and agent with every request.
  const known = new Map<string, TurnOptions & { directory: string }>()

  async function recall(id: string, { model, agent }: TurnOptions = {}) {
    const before = known.get(id)
    const { directory } = before ?? (await request<{ directory: string }>("GET", `/session/${id}`))
    const now = { directory, model: model ?? before?.model, agent: agent ?? before?.agent }
    known.set(id, now)
    return now
  }

  async function call<Result>(method: string, id: string, action: string, body?: object): Promise<Result> {
    const { directory } = await recall(id)
    return request(method, `/session/${id}${action}?directory=${encodeURIComponent(directory)}`, body)
  }
  const stored = (id: string): Promise<Reply[]> => call("GET", id, "/message")

  return {
    async createSession(directory, { title, model, agent } = {}) {
      const path = `/session?directory=${encodeURIComponent(directory)}`
      const { id } = await request<{ id: string }>("POST", path, { title })
      known.set(id, { directory, model, agent })
      return id
    },
    async prompt(id, text, options) {
      const { model: name, agent } = await recall(id, options)
      const model = name && { providerID: splitModel(name).providerID, modelID: splitModel(name).id }
      const files = (options?.files ?? []).map((path) => ({
        type: "file",
        mime: "text/plain",
        url: pathToFileURL(path),
      }))
      return toTurn(call("POST", id, "/message", { agent, model, parts: [{ type: "text", text }, ...files] }))
    },
    async command(id, command, text = "") {
      const { model, agent } = await recall(id)
      return toTurn(call("POST", id, "/command", { model, agent, command, arguments: text }))
    },
    async compact(id) {
      const model = (await stored(id)).findLast(({ info }) => info.role === "user")?.info.model
      if (!model) return { text: "", error: "Nothing to compact yet" }
      return toTurn(call("POST", id, "/summarize", model).then(async () => (await stored(id)).at(-1)))
    },
    abort: async (id) => void (await call("POST", id, "/abort")),
    deleteSession: async (id) => void (await call("DELETE", id, "")),
    history: async (id) => (await stored(id)).map((raw) => ({ ...STORES.v1.read(raw), raw })),
    dispose: async () => void (await request("POST", "/global/dispose")),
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
