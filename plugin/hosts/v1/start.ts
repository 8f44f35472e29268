import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import { BackgroundChecks } from "../../background.ts"
import type { PluginContext } from "../../context.ts"
import type { HookNames } from "../../start.ts"
import { type PluginOptions, startParts } from "../../start.ts"
import { hostPort } from "./host.ts"

const HOOKS: HookNames = {
  prompt: "chat.message",
  history: "experimental.chat.messages.transform",
  stopping: ["experimental.chat.system.transform", "tool.execute.before"],
  others: ["experimental.session.compacting", "chat.params", "tool.execute.after", "event", "dispose"],
}

export function startV1(input: PluginInput, options: PluginOptions): Promise<Hooks> {
  const parts = {
    // First, because it marks the call's async context, which works only before anything is awaited.
    observer: async (context: PluginContext) =>
      (await import("../../../observer/hosts/v1.ts")).observe(context.author("observer"), input),
    injector: async (context: PluginContext) => (await import("./inject.ts")).inject(context, input),
    background: async (context: PluginContext) => backgroundHooks(new BackgroundChecks(context)),
  }
  return startParts(hostPort(input), options, parts, HOOKS)
}

function backgroundHooks(checks: BackgroundChecks): Hooks {
  return {
    "chat.message": async ({ sessionID }) => checks.onCall(sessionID),
    async event({ event }) {
      if (event.type === "session.deleted") checks.onSessionDeleted(event.properties.info.id)
      if (event.type === "session.idle") checks.onTurnEnd(event.properties.sessionID)
      const part = event.type === "message.part.updated" ? event.properties.part : undefined
      if (part?.type === "step-finish") checks.onStepEnd(part.sessionID)
    },
    dispose: () => checks.close(),
  }
}
