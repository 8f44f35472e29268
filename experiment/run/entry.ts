// The plugin as an experiment's host loads it. Waybill runs unchanged in the agent's copy, but reads its rules from
// outside it, so that the agent cannot find one that is masked. Around it stand the run's limits.
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join, sep } from "node:path"
import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import type { AssemblyEvent } from "../../observer/hosts/v2-types.ts"
import type { RuleSource } from "../../plugin/context.ts"
import type { Context } from "../../plugin/hosts/v2/types.ts"
import waybill from "../../plugin/server.ts"
import { type PluginOptions, RULE_SOURCE } from "../../plugin/start.ts"
import { merge } from "../../qualification/hosts/config.ts"
import { instructionFiles } from "../../workspace/opencode/system-text.ts"
import type { HostConfig } from "../plan/host-config.ts"
import { CAP_MESSAGE, MARK, SOURCE } from "./limits.ts"

/** What one run's plugin is told, in a file beside the copy. */
export interface RunSource extends Omit<RuleSource, "env"> {
  /** Stands in for the user's config folder. */
  config: string
  /** The project's own OpenCode config, as against the user's. */
  hostConfig: HostConfig
}

export interface Limits {
  calls: number
  commands: boolean
  permission: Record<string, unknown>
}

type Input = Record<string, unknown>
type Hook<Event> = (name: string, hook: (event: Event) => unknown) => Promise<unknown>
type ToolEvent = { tool: string }
type SystemPart = AssemblyEvent["system"][number] & {
  metadata?: { experimental?: { instructions?: { key: string; text: string }[] } }
}

/** What an experiment needs of V2 beyond what the plugin does. */
interface Controls {
  permission: { hook: Hook<{ action: string; effect: string }> }
  mcp: { transform(edit: (servers: { list(): [string, unknown][]; remove(name: string): void }) => void): unknown }
}

const HARMLESS = /^(edit|write|patch|apply_patch|read|glob|grep|list|todowrite|task|subagent|waybill_\w+)$/
/** A question would wait for ever, and a skill is the user's own rule. */
const NEVER = /^(question|skill)$/

/** What both hosts need in order to keep one run within its limits. */
function openGuard(copy: string, limits: Limits) {
  const source: RunSource = JSON.parse(readFileSync(join(dirname(copy), SOURCE), "utf8"))
  // The host is kept from the user's ~/.claude, but the project's files for Claude are rules like any other.
  const env = { ...process.env, XDG_CONFIG_HOME: source.config, OPENCODE_DISABLE_CLAUDE_CODE: undefined }
  const options: PluginOptions = { [RULE_SOURCE]: { ...source, env } }
  const allows = (tool: string): boolean => (limits.commands ? !NEVER.test(tool) : HARMLESS.test(tool))
  let calls = 0
  return {
    source,
    options,
    allows,
    announce: (): void => writeFileSync(join(dirname(copy), MARK), ""),
    countCall(): void {
      if (++calls > limits.calls) throw new Error(CAP_MESSAGE)
    },
    admit(tool: string): void {
      if (!allows(tool)) throw new Error("This tool is switched off in the experiment.")
    },
  }
}

/** An agent of the project's, which may take permissions away and add none that the run denies. */
function confined({ model: _, permission: own = {}, ...agent }: Input, limits: Limits): Input {
  const denied = Object.entries(limits.permission).filter(([, effect]) => effect === "deny")
  const allowed = JSON.parse(JSON.stringify(own).replaceAll('"ask"', '"allow"'))
  const kept = Object.entries(typeof allowed === "string" ? { "*": allowed } : allowed).filter(
    ([name]) => limits.permission[name] !== "deny",
  )
  return { ...agent, permission: Object.fromEntries([...kept, ...denied]) }
}

async function startV1(input: PluginInput, limits: Limits): Promise<Hooks> {
  const run = openGuard(input.directory, limits)
  // The user's own Waybill loads later. It then finds the copy taken, and stays idle.
  const hooks = await waybill.server(input, run.options)
  return {
    ...hooks,
    async config(config) {
      const { agents, instructions, plain } = run.source.hostConfig
      // The user's config is linked where V1 reads it last, but the project's must outrank it.
      Object.assign(config, merge({ ...config }, plain))
      const own = Object.entries(config.agent ?? {}).filter(([name]) => agents.includes(name))
      const agent = Object.fromEntries(own.map(([name, each]) => [name, confined({ ...each }, limits)]))
      Object.assign(config, { permission: limits.permission, tools: {}, agent, instructions, share: "disabled" })
      if (!limits.commands) Object.assign(config, { mcp: {}, lsp: false, formatter: false })
      await hooks.config?.(config)
      run.announce()
    },
    "experimental.chat.system.transform": async (call, output) => {
      run.countCall()
      return hooks["experimental.chat.system.transform"]?.(call, output)
    },
    "tool.execute.before": async (use, output) => {
      run.admit(use.tool)
      return hooks["tool.execute.before"]?.(use, output)
    },
  }
}

async function startV2(context: Context & Controls, limits: Limits): ReturnType<typeof waybill.setup> {
  const run = openGuard(context.location.directory, limits)
  for (const name of ["context", "compaction"]) {
    await context.session.hook(name, (event: AssemblyEvent & { tools?: Input }) => {
      run.countCall()
      event.system = event.system.map((part) => withoutOutsideInstructions(part, context.location.directory))
      for (const tool of Object.keys(event.tools ?? {})) if (!run.allows(tool)) delete event.tools?.[tool]
    })
  }
  await context.tool.hook("execute.before", ({ tool }: ToolEvent) => run.admit(tool))
  await context.permission.hook("evaluate", (event) => {
    if (!run.allows(event.action)) event.effect = "deny"
    else if (event.effect === "ask") event.effect = "allow"
  })
  await context.mcp.transform((servers) => {
    if (!limits.commands) for (const [name] of [...servers.list()]) servers.remove(name)
  })
  const cleanUp = await waybill.setup({ ...context, options: { ...run.options } })
  run.announce()
  return cleanUp
}

/** V2 lists the sources of a system part, and heads each instruction file with its path. */
function withoutOutsideInstructions(part: SystemPart, copy: string): SystemPart {
  const loaded = part.metadata?.experimental?.instructions?.find(({ key }) => key === "core/instructions")?.text
  if (!loaded) return part
  const own = instructionFiles(loaded).flatMap(({ path, text }) => (path.startsWith(copy + sep) ? text : []))
  return { ...part, text: part.text.replace(loaded, () => own.join("\n")) }
}

export function entry(limits: Limits): object {
  const isRun = (directory: string): boolean => existsSync(join(dirname(directory), SOURCE))
  return {
    id: waybill.id,
    server: async (input: PluginInput) => (isRun(input.directory) ? startV1(input, limits) : {}),
    // V1 calls this too, with a context that has no sessions.
    setup: async (context: Context & Controls) =>
      context.session?.hook !== undefined && isRun(context.location.directory) ? startV2(context, limits) : undefined,
  }
}
