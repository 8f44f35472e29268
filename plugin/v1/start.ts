import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import { type Options, type Setting, startParts } from "../start.ts"
import { Watcher } from "../watcher.ts"
import { hostPort } from "./host.ts"

export function startV1(input: PluginInput, options: Options): Promise<Hooks> {
  const parts = {
    // First, because it marks the call's async context, which works only before anything is awaited.
    observer: async (setting: Setting) => (await import("./observe.ts")).observe(setting),
    injector: async (setting: Setting) => (await import("./inject.ts")).inject(setting, input),
    watcher: async (setting: Setting) => watch(new Watcher(setting)),
  }
  return startParts(hostPort(input), options, parts, "chat.message")
}

function watch(watcher: Watcher): Hooks {
  return {
    async event({ event }) {
      if (event.type === "session.deleted") watcher.deleted(event.properties.info.id)
      if (event.type === "session.idle") watcher.stirred(event.properties.sessionID)
      const part = event.type === "message.part.updated" ? event.properties.part : undefined
      if (part?.type === "step-finish") watcher.stirred(part.sessionID)
    },
    dispose: () => watcher.close(),
  }
}
