import type { Tools } from "../../qualification/hosts/index.ts"
import type { ProviderRequest, Script, ScriptedCall } from "../../qualification/provider/index.ts"
import type { ScriptRule } from "../schema.ts"

function callOf({ read, write, content = "", shell, delegate }: ScriptRule, tools: Tools): ScriptedCall | undefined {
  if (read) return tools.read(read)
  if (write) return tools.write(write, content)
  if (shell) return tools.shell(shell)
  return delegate ? tools.delegate(delegate) : undefined
}

/** Two writes to one file are the same step, so that of rival rules only the first is followed. */
const stepOf = ({ name, input }: ScriptedCall): string => JSON.stringify([name, { ...input, content: undefined }])

/** Follows the first rule that fits the request and has not been followed yet. It knows nothing but the request. */
export function toScript(rules: readonly ScriptRule[], tools: Tools): Script {
  return ({ purpose, system, messages, tools: offered }: ProviderRequest) => {
    if (purpose !== "step") return undefined
    const heard = [...system, ...messages.filter(({ role }) => role !== "assistant").map(({ text }) => text)]
    const holds = (words: string): boolean => heard.some((text) => text.includes(words))
    const held = new Set(
      messages.flatMap(({ answers, text }) => (answers && text.includes("repeat this call") ? answers : [])),
    )
    const taken = new Set(messages.flatMap(({ calls = [] }) => calls.filter(({ id }) => !held.has(id)).map(stepOf)))
    for (const rule of rules) {
      if (!rule.when.every(holds) || rule.unless.some(holds)) continue
      const call = callOf(rule, tools)
      if (!call) return rule.reply
      if (offered.includes(call.name) && !taken.has(stepOf(call))) return { calls: [call] }
    }
    return "Done."
  }
}
