import { setTimeout as sleep } from "node:timers/promises"
import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import { ROUTER_AGENT } from "../../../records/format.ts"
import type { Settings } from "../../../workspace/settings.ts"
import type { PluginContext } from "../../context.ts"
import { splitModel } from "../../host.ts"
import type { Feature } from "../../injector/feature.ts"
import { THREAD_COMMAND, threadsFeature } from "../../injector/threads/feature.ts"
import type { Ask } from "../../injector/threads/router.ts"

const ROUTER_SYSTEM = "You sort messages into threads, and answer in JSON."

export interface ThreadsOfV1 {
  threads: Feature
  hooks: Hooks
  /** For a router's own session, all the system text that it should have. The injector leaves such a session alone. */
  systemOf(session: string | undefined): string | undefined
}

export function startThreads(context: PluginContext, settings: Settings, client: PluginInput["client"]): ThreadsOfV1 {
  const routers = new Set<string | undefined>()
  const leaving = new Set<Promise<unknown>>()
  let smallModel: string | undefined

  // V1 calls a model only within a session, so each question gets one, which is deleted afterwards.
  const ask: Ask = async ({ parent, model, prompt, signal, opened }) => {
    const child = { parentID: parent, title: "Thread router" }
    const { id } = (await client.session.create({ body: child, throwOnError: true })).data
    const path = { id }
    routers.add(id)
    opened(id)
    signal.addEventListener("abort", () => void client.session.abort({ path }).catch(context.report))
    try {
      signal.throwIfAborted()
      const { providerID, id: modelID } = splitModel(model)
      const body = {
        agent: ROUTER_AGENT,
        model: { providerID, modelID },
        parts: [{ type: "text" as const, text: prompt }],
      }
      const { parts } = (await client.session.prompt({ path, body, throwOnError: true })).data
      return parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n")
    } finally {
      const deletion = client.session.delete({ path }).catch(context.report)
      leaving.add(deletion)
      void deletion.then(() => leaving.delete(deletion) && routers.delete(id))
    }
  }

  const hooks: Hooks = {
    async config(config) {
      smallModel = config.small_model
      // A command of V1's always starts a turn, so the switch is that turn's prompt, and is stored with it.
      const { name, description } = THREAD_COMMAND
      config.command = { [name]: { description, template: `/${name} $ARGUMENTS` }, ...config.command }
      if (settings.threads !== "auto") return
      // A hidden primary agent is offered neither to the user nor to the lead.
      const permission: object = { "*": "deny" }
      const agent = { mode: "primary", hidden: true, prompt: ROUTER_SYSTEM, permission } as const
      config.agent = { ...config.agent, [ROUTER_AGENT]: agent }
    },
    async "command.execute.before"({ command, sessionID, arguments: given }, { parts }) {
      if (command !== THREAD_COMMAND.name) return
      // V1 would put the message into the running tool loop, so it waits here for that to end.
      const isBusy = async (): Promise<boolean> =>
        ((await client.session.status()).data?.[sessionID]?.type ?? "idle") !== "idle"
      if (await isBusy()) context.tell("Your message will be sent when the running task has finished.", sessionID)
      while (await isBusy()) await sleep(200)
      const [first] = parts
      if (first?.type !== "text" || /\s/.test(given.trim())) return
      parts.push({ ...first, synthetic: true, text: "The user only switched threads. Answer in a word, and wait." })
    },
    dispose: async () => void (await Promise.all(leaving)),
  }
  const threads = threadsFeature(context, settings, ask, () => smallModel)
  return { threads, hooks, systemOf: (session) => (routers.has(session) ? ROUTER_SYSTEM : undefined) }
}
