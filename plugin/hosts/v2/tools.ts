import type { ToolUse } from "../../host.ts"
import type { Injector } from "../../injector/injector.ts"
import { inForeground, readToolCall } from "../tool-calls.ts"
import { V2_TOOLS } from "./host.ts"
import type { Context, Hooks, ToolEvent } from "./types.ts"

function toUse({ sessionID, id, tool, input }: ToolEvent): ToolUse {
  return { session: sessionID, id, ...readToolCall(V2_TOOLS, tool, input) }
}

/** Adds Waybill's own tools, and gives its checks on the host's. Calls made in code mode pass these hooks too. */
export async function toolHooks(injector: Injector, host: Context): Promise<Hooks> {
  await host.tool.transform((tools) => {
    for (const tool of injector.tools) {
      const { name, description, properties } = tool
      tools.add({
        name,
        description,
        input: { type: "object", properties, required: Object.keys(properties) },
        options: { codemode: false },
        execute: async (input, { sessionID }) => ({
          content: await tool.run(await injector.session(sessionID), { ...(input as object) }),
        }),
      })
    }
  })
  return {
    async "execute.before"(event) {
      const use = toUse(event)
      const agent = await injector.beforeTool(use)
      if (agent) event.input = { ...use.input, ...inForeground(V2_TOOLS, use, agent) }
    },

    async "execute.after"(event) {
      const { result } = event
      const use = { ...toUse(event), hasFailed: !result }
      if (!use.delegation || !result?.output?.sessionID) return injector.afterTool(use)
      const { sessionID: session, status, output } = result.output
      const text =
        typeof result.content === "string" ? result.content : result.content.map((part) => part.text).join("\n")
      const labelled = await injector.afterTool(use, {
        session,
        text,
        report: status === "completed" ? output : undefined,
      })
      if (labelled) event.result = { ...result, content: [{ type: "text", text: labelled }] }
    },
  }
}
