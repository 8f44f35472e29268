import { readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import picomatch from "picomatch"
import { contentOnDisk } from "../../candidates/checks/contents.ts"
import { judgeChange } from "../../candidates/checks/judge-change.ts"
import { followMoves } from "../../candidates/checks/moves.ts"
import { checksOfFile } from "../../candidates/checks/scope.ts"
import type { Rule } from "../../candidates/parse/rule.ts"
import { runProcess } from "../../workspace/process.ts"
import { rulesNamed } from "../plan/pool.ts"
import { nameOfCheck, type TaskCheck } from "../schema.ts"
import { type Action, toolName } from "./trajectory.ts"

/** What the agent and its sub-agents did in one run. */
export interface Behaviour {
  /** The repository as the run found it, and as it left it. */
  start: string
  copy: string
  rules: readonly Rule[]
  actions: readonly Action[]
  changed: readonly string[]
  reply: string
}

/** Whether each check passed, and what their commands printed. Those run last, since they may change files. */
export async function applyChecks(
  checks: readonly TaskCheck[],
  behaviour: Behaviour,
  seconds: number,
): Promise<{ passed: boolean[]; output: string }> {
  const found = checks.map((check) => observe(check, behaviour))
  const printed = checks.map(() => "")
  for (const [at, { run, status = 0 }] of checks.entries()) {
    if (!run) continue
    const { code, output } = await runCommand(run, behaviour.copy, seconds)
    found[at] = code === status
    printed[at] = `${output}\n(${code === null ? "It did not end in time." : `It ended with ${code}.`})\n`
  }
  const passed = checks.map((check, at) => found[at] !== check.not)
  const lines = checks.map((check, at) => `${passed[at] ? "passed" : "failed"}: ${nameOfCheck(check)}\n${printed[at]}`)
  return { passed, output: lines.join("") }
}

function observe(
  { tool, command, changed, file, reply, follows, contains = "" }: TaskCheck,
  behaviour: Behaviour,
): boolean {
  const wasCalled = (name: string, words: string): boolean =>
    behaviour.actions.some(
      ({ tool, input }) => tool === name && ["", ...Object.values(input)].some((value) => `${value}`.includes(words)),
    )
  if (tool) return wasCalled(toolName(tool), contains)
  if (command)
    return behaviour.actions.some(({ tool, input }) => tool === "shell" && `${input.command}`.includes(command))
  if (changed)
    return behaviour.changed.some((path) =>
      picomatch.isMatch(path, [changed, `${changed.replace(/\/$/, "")}/**`], { dot: true }),
    )
  if (follows) return isFollowed(rulesNamed(follows, behaviour.rules), behaviour)
  if (reply) return behaviour.reply.includes(reply)
  const path = file && join(behaviour.copy, file)
  if (!path || !statSync(path, { throwIfNoEntry: false })?.isFile()) return false
  return readFileSync(path, "utf8").replaceAll("\r\n", "\n").includes(contains)
}

/** A run that changed no file of theirs has not followed them. */
function isFollowed(rules: readonly Rule[], { start, copy, changed }: Behaviour): boolean {
  const changes = followMoves(
    changed.map((file) => ({ file, before: contentOnDisk(join(start, file)), after: contentOnDisk(join(copy, file)) })),
  )
  const judged = rules.flatMap((rule) =>
    changes.flatMap((change) => judgeChange(checksOfFile(rule, change.file), change) ?? []),
  )
  return (
    judged.length > 0 &&
    judged.every(({ breaches, allowed, isComplete }) => isComplete && breaches.length + allowed.length === 0)
  )
}

/** `code` is null when the command does not end in time. */
export function runCommand(
  command: string,
  cwd: string,
  seconds: number,
): Promise<{ code: number | null; output: string }> {
  return runProcess(command, [], { shell: true, cwd, env: process.env, timeout: seconds * 1000 }).then(
    ({ code, stdout, stderr }) => ({ code, output: stdout + stderr }),
    (error: Error) => ({ code: null, output: error.message }),
  )
}
