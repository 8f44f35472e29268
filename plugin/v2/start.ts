import { type Setting, startParts } from "../start.ts"
import { Watcher } from "../watcher.ts"
import { hostPort } from "./host.ts"
import type { Context, Hooks } from "./types.ts"

export async function startV2(context: Context): Promise<() => Promise<void>> {
  const parts = {
    observer: async (setting: Setting) => (await import("./observe.ts")).observe(setting, context),
    injector: async (setting: Setting) => (await import("./inject.ts")).inject(setting, context),
    watcher: async (setting: Setting) => watch(new Watcher(setting)),
  }
  const { event, dispose, ...hooks }: Hooks = await startParts(hostPort(context), context.options, parts, "prompt")
  for (const [name, hook] of Object.entries(hooks))
    await (name.startsWith("execute.") ? context.tool : context.session).hook(name, hook)

  const subscription = new AbortController()
  const listen = async (): Promise<void> => {
    for await (const each of context.event.subscribe({ signal: subscription.signal })) await event?.(each)
  }
  // The stream ends with an error when it is aborted. Without events, only usage and notices are lost.
  listen().catch(() => {})

  return async () => {
    subscription.abort()
    await dispose?.()
  }
}

function watch(watcher: Watcher): Hooks {
  // Events come from every project of the server. Only a session that has been through our hooks is ours to check.
  const ours = new Set<string>()
  return {
    "model.request": ({ sessionID }) => void ours.add(sessionID),
    event({ type, data }) {
      if (!data?.sessionID) return
      if (type === "session.deleted") watcher.deleted(data.sessionID)
      if (/^session\.(step|compaction)\.(ended|failed)$/.test(type) && ours.delete(data.sessionID))
        watcher.stirred(data.sessionID)
    },
    dispose: () => watcher.close(),
  }
}
