import { type ToolUse, toDelegation, toInput } from "../host.ts"
import type { Injector } from "../injector.ts"
import type { Context, Hooks, ToolEvent } from "./types.ts"

const DELEGATE = "subagent"

function toUse({ sessionID, id, tool, input }: ToolEvent): ToolUse {
  return { session: sessionID, id, tool, input: toInput(input) }
}

/** Adds Waybill's own tools, and gives its checks on the host's. Calls made in code mode pass these hooks too. */
export async function toolHooks(injector: Injector, context: Context): Promise<Hooks> {
  await context.tool.transform((tools) => {
    for (const tool of injector.tools) {
      const { name, description, properties } = tool
      tools.add({
        name,
        description,
        input: { type: "object", properties, required: Object.keys(properties) },
        options: { codemode: false },
        execute: async (input, { sessionID }) => ({ content: await injector.runTool(tool, sessionID, toInput(input)) }),
      })
    }
  })
  return {
    async "execute.before"(event) {
      const use = toUse(event)
      if (use.tool !== DELEGATE) return injector.using(use)
      const { prompt, agent, sessionID, background } = use.input
      const terms = await injector.delegating(use, toDelegation(prompt, agent, sessionID))
      // A background child's return would pass no hook.
      if (terms) event.input = { ...use.input, agent: terms.agent, ...(background ? { background: false } : {}) }
    },

    async "execute.after"(event) {
      const use = toUse(event)
      if (use.tool !== DELEGATE) return injector.used(use)
      const { result } = event
      if (!result?.output?.sessionID) return
      const { sessionID: session, status, output } = result.output
      const text =
        typeof result.content === "string" ? result.content : result.content.map((part) => part.text).join("\n")
      const labelled = await injector.returned(use, {
        session,
        text,
        report: status === "completed" ? output : undefined,
      })
      if (labelled) event.result = { ...result, content: [{ type: "text", text: labelled }] }
    },
  }
}
