import { observe } from "../../../observer/hosts/v2.ts"
import { BackgroundChecks } from "../../background.ts"
import { type HookNames, type Parts, startParts } from "../../start.ts"
import { hostPort } from "./host.ts"
import { inject } from "./inject.ts"
import { printForRun } from "./run-output.ts"
import type { Context, Hooks } from "./types.ts"

const HOOKS: HookNames = { prompt: "prompt", stopping: ["context", "compaction", "generate", "execute.before"] }

export async function startV2(host: Context): Promise<() => Promise<void>> {
  const parts: Parts = {
    observer: (context) => observe(context.author("observer"), host),
    injector: (context) => inject(context, host),
    background: (context) => backgroundHooks(new BackgroundChecks(context)),
  }
  const port = hostPort(host)
  const { event, dispose, ...hooks }: Hooks = await startParts(port, host.options, parts, HOOKS)
  for (const [name, hook] of Object.entries(hooks))
    await (name.startsWith("execute.") ? host.tool : host.session).hook(name, hook)

  const subscription = new AbortController()
  const listen = async (): Promise<void> => {
    for await (const each of host.event.subscribe({ signal: subscription.signal })) await event?.(each)
  }
  // The stream ends with an error when it is aborted. Without events, only usage and notices are lost.
  listen().catch(() => {})

  return async () => {
    subscription.abort()
    await dispose?.()
    printForRun(port.told)
  }
}

function backgroundHooks(checks: BackgroundChecks): Hooks {
  const begin = ({ sessionID }: { sessionID: string }): void => checks.onCall(sessionID)
  return {
    prompt: begin,
    "model.request": begin,
    event({ type, data }) {
      if (!data?.sessionID) return
      if (type === "session.deleted") checks.onSessionDeleted(data.sessionID)
      if (/^session\.(step|compaction)\.(ended|failed)$/.test(type)) checks.onStepEnd(data.sessionID)
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) checks.onTurnEnd(data.sessionID)
    },
    dispose: () => checks.close(),
  }
}
