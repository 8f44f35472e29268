import { readUserSettings, type Settings } from "../../../workspace/settings.ts"
import type { PluginContext } from "../../context.ts"
import type { Feature } from "../feature.ts"
import type { Session } from "../session.ts"
import { RECALL_TOOL } from "./ledger.ts"
import { toName } from "./membership.ts"
import { type Ask, route } from "./router.ts"
import { SessionThreads } from "./session-threads.ts"

export const THREAD_COMMAND = { name: "thread", description: "Switch to a thread: /thread NAME [message]" }

export interface ThreadsFeature extends Feature {
  /** Runs `/thread` where that starts no turn. Gives what the user should be told, and the message that follows. */
  switch(session: Session, text: string): { notice: string; message: string }
  /** Whether the user has named the thread of the next prompt. */
  isChosen(session: Session): boolean
}

/** The user's settings, if they turn threads on. Hosts take a plugin's tools and commands only as they start. */
export function threadSettings({ rules, report }: PluginContext): Settings | undefined {
  try {
    const { settings } = readUserSettings(rules.env)
    return settings.threads === "off" ? undefined : settings
  } catch (error) {
    return void report(error, "Threads are off until OpenCode is restarted.")
  }
}

/** Parts the history of top-level sessions into threads. */
export function threadsFeature(
  context: PluginContext,
  settings: Settings,
  ask: Ask,
  smallModel?: () => string | undefined,
): ThreadsFeature {
  return {
    tools: [
      {
        name: RECALL_TOOL,
        description: "Read the turns of another thread of this conversation.",
        properties: { thread: { type: "string" } },
        isOffered: (session) => session.threads !== undefined,
        run: (session, { thread }) => session.threads?.recall(String(thread)) ?? "A sub-agent has no other threads.",
      },
    ],

    onOpen(session, earlier) {
      if (!session.facts.parent) session.threads = new SessionThreads(context, session, earlier)
    },

    onPrompt: (session, message) => session.threads?.onPrompt(message),

    // A side question is given the whole history, as is a step if this fails.
    async onHistory(session, { messages }, { purpose, model, window, inputLimit }) {
      const { threads } = session
      session.filter = undefined
      if (!threads || purpose === "generate") return
      const { router_model = smallModel?.() ?? model } = settings
      await threads.place(
        messages,
        settings.threads === "auto" ? (input) => route(ask, session.id, router_model, input) : undefined,
      )
      const filter = threads.filter(messages, inputLimit || window, purpose === "compaction")
      if (purpose === "step" || filter.absent.size > 0) session.filter = filter
      if (purpose === "compaction") threads.archive(messages)
    },

    contribute: async (session) => ({ additions: (session.filter && session.threads?.ledgers) || [] }),
    onTurnEnd: (session, at) => session.threads?.onTurnEnd(at),

    isChosen: (session) => session.threads?.membership.pinned !== undefined,

    switch(session, text) {
      const [, given = "", message = ""] = /^(\S*)\s*(.*)$/s.exec(text.trim()) ?? []
      const { threads } = session
      if (!threads) return { notice: "A sub-agent's session has no threads.", message: "" }
      const name = toName(given)
      const notice = threads.describeSwitch(name)
      if (name) threads.membership.pin(name)
      return { notice, message }
    },
  }
}
