import { fileURLToPath } from "node:url"
import type { AssemblyEvent } from "../../../observer/hosts/v2-types.ts"
import type { Purpose } from "../../../records/types.ts"
import type { PluginContext } from "../../context.ts"
import { Injector } from "../../injector/injector.ts"
import { describeHistory } from "../../injector/planner.ts"
import { threadSettings } from "../../injector/threads/feature.ts"
import { type ModelFacts, modelFacts, toMessages, without } from "./host.ts"
import { sentTexts, withSupplements } from "./supplements.ts"
import { startThreads } from "./threads.ts"
import { toolHooks } from "./tools.ts"
import type { Context, Hooks } from "./types.ts"

export async function inject(context: PluginContext, host: Context): Promise<Hooks> {
  const settings = threadSettings(context)
  const threads = settings && (await startThreads(context, settings, host, (id) => injector.session(id)))
  const injector: Injector = new Injector(context, threads)
  const models = new Map<string, ModelFacts>()
  /** Each step's event until its request is made, when it shows what later plugins have left of the messages. */
  const steps = new Map<string, AssemblyEvent>()

  const assemble = (purpose: Purpose) => async (event: AssemblyEvent) => {
    const { sessionID: session, agent = "" } = event
    const model = await modelFacts(host, event.model, models)
    const whole = toMessages(event.messages)
    const absent = await injector
      .onHistory(session, whole, { purpose, ...model })
      .catch((error) => void context.stopIfRequired(error))
    const system = event.system.map(({ text }) => text)
    const history = whole.filter(({ id }) => !absent?.has(id))
    const { block, supplements } = await injector.dispatch(
      session,
      { purpose, agent, system, ...model },
      (state, call) => injector.planner.plan(state, call, describeHistory(state, history, call.afterResult)),
    )
    for (const name of await injector.hiddenTools(session)) delete event.tools?.[name]
    if (absent) event.messages = without(event.messages, absent)
    if (supplements) event.messages = withSupplements(event.messages, supplements)
    if (block) event.system.push({ type: "text", text: block })
    if (purpose === "step") steps.set(session, event)
  }

  return {
    ...(await toolHooks(injector, host)),
    async prompt(event) {
      const {
        sessionID,
        messageID,
        prompt: { files = [] },
      } = event
      // A message for a thread that the user has chosen waits for the running task, and does not steer it.
      if (threads?.isChosen(await injector.session(sessionID))) event.delivery = "queue"
      await injector.onPrompt(
        sessionID,
        messageID,
        files.flatMap(({ uri }) => (uri?.startsWith("file:") ? fileURLToPath(uri) : [])),
      )
    },
    context: assemble("step"),
    compaction: assemble("compaction"),
    generate: assemble("generate"),
    "model.request"({ sessionID: session, kind }) {
      const step = kind === "primary" ? steps.get(session) : undefined
      if (step && steps.delete(session)) injector.onSent(session, () => sentTexts(step.messages))
    },
    async event(event) {
      if (/^(model|provider|config)\./.test(event.type)) models.clear()
      const { sessionID: session, tokens } = event.data ?? {}
      if (!session) return
      if (tokens && event.type === "session.step.ended")
        injector.onCount(session, tokens.input + tokens.cache.read + tokens.cache.write, event.created)
      if (event.type === "session.deleted") await injector.onSessionDeleted(session)
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(event.type))
        injector.onTurnEnd(session, event.created).catch(context.report)
    },
    dispose: () => injector.close(),
  }
}
