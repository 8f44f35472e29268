import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import { observe } from "../../../observer/hosts/v1.ts"
import { BackgroundChecks } from "../../background.ts"
import { type HookNames, type Parts, type PluginOptions, startParts } from "../../start.ts"
import { hostPort } from "./host.ts"
import { inject } from "./inject.ts"
import { withoutRetries } from "./retries.ts"

const HOOKS: HookNames = {
  prompt: "chat.message",
  stopping: ["experimental.chat.system.transform", "tool.execute.before"],
}

export async function startV1(input: PluginInput, options: PluginOptions): Promise<Hooks> {
  const parts: Parts = {
    // First, because it marks the call's async context, which works only before anything is awaited.
    observer: (context) => observe(context.author("observer"), input),
    injector: (context) => inject(context, input),
    background: (context) => backgroundHooks(new BackgroundChecks(context)),
  }
  return withoutRetries(await startParts(hostPort(input), options, parts, HOOKS))
}

function backgroundHooks(checks: BackgroundChecks): Hooks {
  return {
    "chat.message": async ({ sessionID }) => checks.onCall(sessionID),
    async "chat.params"({ sessionID, agent }) {
      if (agent !== "title") checks.onCall(sessionID)
    },
    async event({ event }) {
      if (event.type === "session.deleted") checks.onSessionDeleted(event.properties.info.id)
      if (event.type === "session.idle") checks.onTurnEnd(event.properties.sessionID)
      const part = event.type === "message.part.updated" ? event.properties.part : undefined
      if (part?.type === "step-finish") checks.onStepEnd(part.sessionID)
    },
    dispose: () => checks.close(),
  }
}
