import { pathToFileURL } from "node:url"
import type { HostRequest } from "../../audit/host-server.ts"
import { STORES } from "../../audit/host-stores.ts"
import { splitModel } from "../../plugin/host.ts"
import { CHAT_PACKAGE } from "./config.ts"
import { type Adapter, failedTurn, type Sessions, type Turn } from "./types.ts"

interface ExportedMessage {
  id: string
  type: string
  outcome?: string
  error?: { message: string }
}

function sessions(request: HostRequest): Sessions {
  const post = async <Result>(path: string, body: object = {}): Promise<Result> =>
    (await request<{ data: Result } | undefined>("POST", `/api/session${path}`, body))?.data as Result

  const stored = async (session: string): Promise<ExportedMessage[]> =>
    (await request<{ data: { messages: ExportedMessage[] } }>("GET", `/api/experimental/session/${session}/export`))
      .data.messages

  /** V2 only queues work, so the result is read from what the history gained. */
  async function turn(session: string, action: string, body?: object): Promise<Turn> {
    const before = new Set((await stored(session)).map((entry) => entry.id))
    const failed = await post(`/${session}/${action}`, body).then(() => undefined, failedTurn)
    if (failed) return failed
    await request("POST", `/api/experimental/session/${session}/wait`)
    const gained = (await stored(session)).filter((entry) => !before.has(entry.id))
    const reply = gained.findLast((entry) => entry.type === "assistant" || entry.type === "compaction")
    const end = gained.findLast((entry) => entry.type === "idle")
    const error = (end?.error ?? reply?.error)?.message ?? (end?.outcome === "succeeded" ? undefined : end?.outcome)
    return { text: reply ? STORES.v2.read(reply).text : "", ...(error && { error }) }
  }

  return {
    async createSession(directory, { title, model, agent } = {}) {
      const body = { location: { directory }, title, agent, model: model && splitModel(model) }
      return (await post<ExportedMessage>("", body)).id
    },
    async prompt(session, text, { model, agent, files } = {}) {
      if (agent) await post(`/${session}/agent`, { agent })
      if (model) await post(`/${session}/model`, { model: splitModel(model) })
      return turn(session, "prompt", { text, files: files?.map((path) => ({ uri: pathToFileURL(path) })) })
    },
    command: (session, name, text = "") => turn(session, "command", { name, text }),
    compact: (session) => turn(session, "compact"),
    abort: async (session) => void (await request("POST", `/api/session/${session}/interrupt`)),
    deleteSession: async (session) => void (await request("DELETE", `/api/session/${session}`)),
    history: async (session) => (await stored(session)).map((raw) => ({ ...STORES.v2.read(raw), raw })),
    dispose: async () => {},
  }
}

export const v2: Adapter = {
  env: { OPENCODE_DISABLE_FREE_MODELS: "1" },
  // These would look for model servers on this machine.
  plugins: ["-opencode.provider.ollama", "-opencode.provider.lmstudio", "-opencode.provider.vllm"],
  providers: {
    openai: { npm: "@ai-sdk/openai", options: { transport: "websocket" } },
    gzip: { npm: CHAT_PACKAGE, options: { encoding: "gzip" } },
  },
  standalone: ["--standalone"],
  tools: {
    read: (path) => ({ name: "read", input: { path } }),
    write: (path, content) => ({ name: "write", input: { path, content } }),
    edit: (path, oldString, newString) => ({ name: "edit", input: { path, oldString, newString } }),
    patch: (patchText) => ({ name: "patch", input: { patchText } }),
    shell: (command) => ({ name: "shell", input: { command } }),
    delegate: (prompt, agent = "general") => ({
      name: "subagent",
      input: { description: "Scripted task", prompt, agent },
    }),
  },
  sessions,
}
