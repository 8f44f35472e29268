import type { Hooks, ToolDefinition } from "@opencode-ai/plugin"
import type { ToolUse } from "../../host.ts"
import type { Tool } from "../../injector/feature.ts"
import type { Injector } from "../../injector/injector.ts"
import { inForeground, readToolCall } from "../tool-calls.ts"
import { V1_TOOLS } from "./host.ts"

const REPORT = /^<task [^\n]*\n<task_result>\n(.*)\n<\/task_result>\n<\/task>$/s

function toUse(call: Record<"tool" | "sessionID" | "callID", string>, args: unknown): ToolUse {
  return { session: call.sessionID, id: call.callID, ...readToolCall(V1_TOOLS, call.tool, args) }
}

/** Waybill's own tools, and its checks on the host's. */
export function toolHooks(injector: Injector): Hooks {
  const define = (tool: Tool): [string, ToolDefinition] => [
    tool.name,
    {
      description: tool.description,
      // V1 takes JSON Schemas here too, which spares the loading of zod.
      args: tool.properties as ToolDefinition["args"],
      execute: async (args, { sessionID }) => tool.run(await injector.session(sessionID), args ?? {}),
    },
  ]
  return {
    tool: Object.fromEntries(injector.tools.map(define)),

    async "tool.execute.before"(call, { args }) {
      const use = toUse(call, args)
      const agent = await injector.beforeTool(use)
      // Only a change in place is seen.
      if (agent) Object.assign(use.input, inForeground(V1_TOOLS, use, agent))
    },

    async "tool.execute.after"(call, result) {
      const use = toUse(call, call.args)
      if (!use.delegation || !result?.metadata?.sessionId) return void (await injector.afterTool(use))
      const { output: text, metadata } = result
      // The host cuts a very long result, and the wrapping with it.
      const report = metadata.background ? undefined : (REPORT.exec(text)?.[1] ?? text)
      result.output = (await injector.afterTool(use, { session: metadata.sessionId, text, report })) ?? text
    },
  }
}
