import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import type { UserMessage } from "@opencode-ai/sdk"
import { placeAfterResult } from "../../../transport/places.ts"
import { lazy } from "../../../workspace/lazy.ts"
import type { PluginContext } from "../../context.ts"
import type { CallFacts } from "../../host.ts"
import { Injector } from "../../injector/injector.ts"
import { threadSettings } from "../../injector/threads/feature.ts"
import { toMessage } from "./host.ts"
import { Step } from "./step.ts"
import { addSupplements, sentTexts } from "./supplements.ts"
import { startThreads } from "./threads.ts"
import { toolHooks } from "./tools.ts"
import type { MessageWithParts } from "./types.ts"

export function inject(context: PluginContext, { client }: PluginInput): Hooks {
  const settings = threadSettings(context)
  const { threads, hooks, systemOf } = settings ? startThreads(context, settings, client) : {}
  const injector = new Injector(context, threads)
  const steps = new Map<string, Step>()
  // The messages hook is told neither that it serves a compaction, nor the model's window.
  const compacting = new Set<string>()
  const limits = new Map<string, Pick<CallFacts, "window" | "inputLimit">>()

  const agentList = lazy(() => client.app.agents({ throwOnError: true }))

  /** A title call races the first step. Only a step has an `<env>` section, but an earlier plugin may have cut that. */
  async function isStep(system: readonly string[]): Promise<boolean> {
    const holds = (part: string): boolean => system.some((text) => text.includes(part))
    if (holds("\n<env>\n")) return true
    const own = (await agentList()).data.filter(({ name }) => /^(title|compaction|summary)$/.test(name))
    return !own.some(({ prompt }) => prompt && holds(prompt.slice(0, 60)))
  }

  async function takeIn(step: Step, messages: MessageWithParts[], latest: UserMessage): Promise<void> {
    const purpose = compacting.has(latest.sessionID) ? "compaction" : "step"
    const model = `${latest.model?.providerID}/${latest.model?.modelID}`
    const call = { purpose, model, window: 0, ...limits.get(model) } as const
    const history = messages.map(toMessage)
    const absent = await injector.onHistory(latest.sessionID, history, call)
    // Only a change in place is seen. The store is not touched.
    if (absent) messages.splice(0, messages.length, ...messages.filter(({ info }) => !absent.has(info.id)))
    // A compaction shares no prefix with the steps, and a summary would keep a supplement beyond recall.
    if (purpose === "compaction") return
    const sent = history.filter(({ id }) => !absent?.has(id))
    addSupplements(messages, await step.prepare(await injector.session(latest.sessionID), model, sent))
  }

  return {
    ...hooks,
    ...toolHooks(injector),

    async "chat.message"({ sessionID }, { message }) {
      if (!systemOf?.(sessionID)) await injector.onPrompt(sessionID, message.id)
    },

    "experimental.session.compacting": async ({ sessionID }) => void compacting.add(sessionID),

    async "experimental.chat.messages.transform"(_, { messages }) {
      // After a compaction the host reorders the history, so the latest prompt is found by its time.
      const prompts = messages.map(({ info }) => info).filter((info) => info.role === "user")
      const latest = prompts.reduce((a, b) => (a && a.time.created > b.time.created ? a : b), prompts[0])
      if (!latest || systemOf?.(latest.sessionID)) return
      const step = new Step(injector.planner, latest.agent, () => sentTexts(messages))
      steps.set(latest.sessionID, step)
      step.failure = await takeIn(step, messages, latest).catch((error) => error)
    },

    async "experimental.chat.system.transform"({ sessionID: session, model }, { system }) {
      const own = systemOf?.(session)
      if (own) return void system.splice(0, system.length, own)
      if (!session || !(await isStep(system))) return
      const step = steps.get(session)
      if (!step) throw new Error("OpenCode began a step without showing its messages.")
      if (step.failure) context.stopIfRequired(step.failure)
      const [name, wire, window] = [`${model.providerID}/${model.id}`, model.api?.id ?? null, model.limit?.context ?? 0]
      limits.set(name, { window, inputLimit: (model.limit as { input?: number } | undefined)?.input })
      const route = { wire: wire ?? model.id, adapter: model.api?.npm ?? "", provider: model.providerID }
      const afterResult = placeAfterResult({ ...route, hasSystemMessages: false })
      const call = { purpose: "step", agent: step.agent, model: name, wire, window, afterResult, system } as const
      const { block } = await injector.dispatch(session, call, step.confirm.bind(step))
      // Another element would be another system message, which strict backends reject.
      if (block) system[system.length - 1] += `\n\n${block}`
    },

    async "chat.params"({ sessionID, agent, message }) {
      if (agent === "compaction") compacting.delete(sessionID)
      if (!message || agent === "title" || systemOf?.(sessionID)) return
      // The host reads this after the hook, and does not store it.
      for (const name of await injector.hiddenTools(sessionID)) message.tools = { ...message.tools, [name]: false }
    },

    async event({ event }) {
      if (event.type === "session.deleted") await injector.onSessionDeleted(event.properties.info.id)
      if (event.type === "message.part.updated" && event.properties.part.type === "step-finish") {
        const { sessionID, tokens } = event.properties.part
        injector.onCount(sessionID, tokens.input + tokens.cache.read + tokens.cache.write)
      }
      if (event.type !== "session.idle") return
      for (const each of [steps, compacting]) each.delete(event.properties.sessionID)
      await injector.onTurnEnd(event.properties.sessionID, Date.now())
    },

    async dispose() {
      await injector.close()
      await hooks?.dispose?.()
    },
  }
}
