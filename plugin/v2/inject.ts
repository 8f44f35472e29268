import { fileURLToPath } from "node:url"
import { readUserSettings } from "../../candidates/settings.ts"
import type { Purpose } from "../../records/types.ts"
import type { Conversation } from "../conversation.ts"
import type { Utterance } from "../host.ts"
import { Injector } from "../injector.ts"
import { type Setting, Stop } from "../start.ts"
import { endsTurn, Models, toMessages, without } from "./host.ts"
import { toolHooks } from "./tools.ts"
import type { AssemblyEvent, Context, Hooks } from "./types.ts"

export async function inject(setting: Setting, context: Context): Promise<Hooks> {
  const { settings } = await readUserSettings()
  const conversationOf = (session: string): Promise<Conversation> => injector.conversation(session)
  const threads =
    settings.threads === "off"
      ? undefined
      : await (await import("./threads.ts")).startThreads(setting, settings, context, conversationOf)
  const injector: Injector = new Injector(setting, threads)
  const models = new Models(context)
  const assembling = new Map<string, AssemblyEvent>()

  const assemble = (purpose: Purpose) => async (event: AssemblyEvent) => {
    const { sessionID: session, agent = "" } = event
    const model = await models.facts(event.model)
    const cut = await injector.hear(session, toMessages(event.messages), { purpose, ...model }).catch((error) => {
      if (error instanceof Stop) throw error
      return void setting.log(error)
    })
    // A side question is typed too, but it is never stored.
    const question = purpose === "generate" ? event.messages.at(-1)?.content[0]?.text : undefined
    if (question) (await injector.conversation(session)).typed("question", question)
    const system = event.system.map(({ text }) => text)
    const block = await injector.dispatch({ session, purpose, agent, system, cut, ...model })
    if (cut) event.messages = without(event.messages, cut.absent)
    if (block) event.system.push({ type: "text", text: block })
    assembling.set(session, event)
  }

  return {
    ...(await toolHooks(injector, context)),
    async prompt({ sessionID, messageID, prompt: { text, files = [] } }) {
      const conversation = await injector.conversation(sessionID)
      // What an attachment holds is not known yet, so then the store alone vouches for the message.
      if (files.length === 0) conversation.typed(messageID, text)
      threads?.typed(conversation, messageID)
      const attached = files.flatMap(({ uri }): Utterance[] =>
        uri?.startsWith("file:") ? [{ role: "user", text: "", file: fileURLToPath(uri) }] : [],
      )
      conversation.touch([{ id: messageID, read: () => attached }])
    },
    context: assemble("step"),
    compaction: assemble("compaction"),
    generate: assemble("generate"),
    "model.request"({ sessionID, kind }) {
      const event = assembling.get(sessionID)
      if (!event || kind === "title") return
      assembling.delete(sessionID)
      const prose: string[] = []
      for (const { content } of event.messages) for (const { text } of content) if (text) prose.push(text)
      injector.assembled(sessionID, prose)
    },
    event(event) {
      models.notice(event)
      const session = event.data?.sessionID
      if (!session) return
      if (event.type === "session.deleted") injector.forget(session)
      if (endsTurn(event)) injector.finished(session, event.created).catch(setting.log)
    },
    dispose: () => injector.close(),
  }
}
