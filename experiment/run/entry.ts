// The plugin as an experiment's host loads it. Waybill runs unchanged, but is told that the project lies in the run's
// context folder, so that the agent's copy holds no rule. Around it stand the run's limits.
import { existsSync, writeFileSync } from "node:fs"
import { basename, dirname, join, sep } from "node:path"
import type { Hooks, PluginInput } from "@opencode-ai/plugin"
import type { AssemblyEvent } from "../../observer/hosts/v2-types.ts"
import type { Context } from "../../plugin/hosts/v2/types.ts"
import waybill from "../../plugin/server.ts"
import { startParts } from "../../plugin/start.ts"
import { instructionFiles } from "../../workspace/opencode/system-text.ts"

export interface Limits {
  /** Holds each run's context folder, named as the folder above that run's copy. */
  contexts: string
  calls: number
  capMessage: string
  /** The file in a context folder that says that these limits are in force. */
  mark: string
  commands: boolean
  permission: Record<string, unknown>
}

type Input = Record<string, unknown>
type Hook<Event> = (name: string, hook: (event: Event) => unknown) => Promise<unknown>
type ToolEvent = { tool: string; input: Input }
type SystemPart = AssemblyEvent["system"][number] & {
  metadata?: { experimental?: { instructions?: { key: string; text: string }[] } }
}

/** What an experiment needs of V2 beyond what the plugin does. */
interface Controls {
  permission: { hook: Hook<{ action: string; effect: string }> }
  mcp: { transform(edit: (servers: { list(): [string, unknown][]; remove(name: string): void }) => void): unknown }
}

const EDITOR = /^(edit|write|patch|apply_patch)$/
const READER = /^(read|glob|grep|list|todowrite|task|subagent)$/
/** A question would wait for ever, a skill is the user's own rule, and a note would change the bundle. */
const NEVER = /^(question|skill|waybill_\w+)$/

class RunGuard {
  readonly copy: string
  readonly context: string
  readonly #limits: Limits
  #calls = 0

  constructor(copy: string, limits: Limits) {
    this.copy = copy
    this.context = join(limits.contexts, basename(dirname(copy)))
    this.#limits = limits
  }

  announce(): void {
    if (existsSync(this.context)) writeFileSync(join(this.context, this.#limits.mark), "")
  }

  countCall(): void {
    if (++this.#calls > this.#limits.calls) throw new Error(this.#limits.capMessage)
  }

  allows(tool: string): boolean {
    return this.#limits.commands ? !NEVER.test(tool) : EDITOR.test(tool) || READER.test(tool)
  }

  admit(tool: string): void {
    if (!this.allows(tool)) throw new Error("This tool is switched off in the experiment.")
  }

  /** An edit with its paths as Waybill knows them, so that it can hold them against a contract. */
  relocate(input: Input): Input {
    const moved = (value: unknown): unknown =>
      typeof value === "string" ? value.replaceAll(this.copy + sep, this.context + sep) : value
    return Object.fromEntries(Object.entries(input).map(([key, value]) => [key, moved(value)]))
  }
}

async function startV1(input: PluginInput, limits: Limits): Promise<Hooks> {
  const run = new RunGuard(input.directory, limits)
  const hooks = await waybill.server({ ...input, directory: run.context })
  await claimCopy(input)
  return {
    ...hooks,
    tool: {},
    async config(config) {
      const { permission } = limits
      Object.assign(config, { permission, tools: {}, agent: {}, instructions: [], share: "disabled" })
      if (!limits.commands) Object.assign(config, { mcp: {}, lsp: false, formatter: false })
      run.announce()
    },
    "experimental.chat.system.transform": async (call, output) => {
      run.countCall()
      return hooks["experimental.chat.system.transform"]?.(call, output)
    },
    "tool.execute.before": async (use, output) => {
      run.admit(use.tool)
      return hooks["tool.execute.before"]?.(use, EDITOR.test(use.tool) ? { args: run.relocate(output.args) } : output)
    },
  }
}

/** The user's own Waybill loads later. It then finds the copy taken, and stays idle. */
async function claimCopy(input: PluginInput): Promise<void> {
  const { hostPort } = await import("../../plugin/hosts/v1/host.ts")
  const idle = async (): Promise<object> => ({})
  await startParts(
    hostPort(input),
    {},
    { observer: idle, injector: idle, background: idle },
    { prompt: "never", stopping: [], others: [] },
  )
}

async function startV2(context: Context & Controls, limits: Limits): ReturnType<typeof waybill.setup> {
  const run = new RunGuard(context.location.directory, limits)
  for (const name of ["context", "compaction"]) {
    await context.session.hook(name, (event: AssemblyEvent & { tools?: Input }) => {
      run.countCall()
      event.system = event.system.map((part) => withoutOutsideInstructions(part, run.copy))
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
  const hook: Context["tool"]["hook"] = (name, inner) =>
    context.tool.hook(name, (event: ToolEvent) =>
      inner((EDITOR.test(event.tool) ? { ...event, input: run.relocate(event.input) } : event) as never),
    )
  const location = { ...context.location, directory: run.context }
  const cleanUp = await waybill.setup({ ...context, location, tool: { ...context.tool, hook } })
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
  return {
    id: waybill.id,
    server: (input: PluginInput) => startV1(input, limits),
    // V1 calls this too, with a context that has no sessions.
    setup: async (context: Context & Controls) =>
      context.session?.hook === undefined ? undefined : startV2(context, limits),
  }
}
