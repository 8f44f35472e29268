import type { Hooks, ToolDefinition } from "@opencode-ai/plugin"
import { type ToolUse, toDelegation, toInput } from "../host.ts"
import type { Injector } from "../injector.ts"
import type { Tool } from "../tools.ts"

const DELEGATE = "task"
const REPORT = /^<task [^\n]*\n<task_result>\n(.*)\n<\/task_result>\n<\/task>$/s

function toUse(
  { tool, sessionID, callID }: { tool: string; sessionID: string; callID: string },
  args: unknown,
): ToolUse {
  return { session: sessionID, id: callID, tool, input: toInput(args) }
}

/** Waybill's own tools, and its checks on the host's. */
export function toolHooks(injector: Injector): Hooks {
  const define = (tool: Tool): [string, ToolDefinition] => [
    tool.name,
    {
      description: tool.description,
      // V1 takes JSON Schemas here too, which spares the loading of zod.
      args: tool.properties as ToolDefinition["args"],
      execute: (args, { sessionID }) => injector.runTool(tool, sessionID, toInput(args)),
    },
  ]
  return {
    tool: Object.fromEntries(injector.tools.map(define)),

    async "tool.execute.before"(call, { args }) {
      const use = toUse(call, args)
      if (use.tool !== DELEGATE) return injector.using(use)
      const { prompt, subagent_type, task_id, background } = use.input
      const terms = await injector.delegating(use, toDelegation(prompt, subagent_type, task_id))
      // Only a change in place is seen. A background child's return would pass no hook.
      if (terms) Object.assign(use.input, { subagent_type: terms.agent }, background ? { background: false } : {})
    },

    async "tool.execute.after"(call, result) {
      const use = toUse(call, call.args)
      if (use.tool !== DELEGATE) return injector.used(use)
      if (!result?.metadata?.sessionId) return
      const { output: text, metadata } = result
      // The host cuts a very long result, and the wrapping with it.
      const report = metadata.background ? undefined : (REPORT.exec(text)?.[1] ?? text)
      result.output = (await injector.returned(use, { session: metadata.sessionId, text, report })) ?? text
    },
  }
}
