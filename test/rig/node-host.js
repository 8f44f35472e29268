// The desktop app's server is not published by itself. This makes one step through V1's hooks, under Node as it does.
import plugin from "../../bin/plugin.js"

const sessionID = "ses_desktop"
const model = { providerID: "chat", id: "m1", modelID: "m1", api: { id: "m1" }, limit: { context: 200_000 } }
const client = { session: { get: async () => ({ data: {}, response: { status: 200 } }) } }
const hooks = await plugin.server({ client, directory: process.cwd() })

const info = { id: "m1", sessionID, role: "user", agent: "build", model, time: { created: 0 } }
const system = ["You are an agent.\n<env>\n</env>"]
await hooks["experimental.chat.messages.transform"]({}, { messages: [{ info, parts: [{ type: "text", text: "Hi" }] }] })
await hooks["experimental.chat.system.transform"]({ sessionID, model }, { system })
await hooks["chat.params"]({ sessionID, agent: "build", model }, {})
const messages = [
  { role: "system", content: system[0] },
  { role: "user", content: "Hi" },
]
const request = { method: "POST", headers: { "x-opencode-session-id": sessionID } }
const body = JSON.stringify({ model: "m1", stream: true, messages })
await (await fetch(`${process.argv[2]}/v1/chat/completions`, { ...request, body })).text()
await hooks.dispose()
