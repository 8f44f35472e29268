import type { Hooks } from "@opencode-ai/plugin"

const SYSTEM_HOOK = "experimental.chat.system.transform"

/** The words by which V1 takes an error for a passing fault. A rule's name, or a line's number, can hold one. */
const PASSING_FAULT =
  /429|50[0234]|524|rate.limit|too.many.requests|overloaded|unavailable|exhausted|terminated|time.?out|timed.out|try.again|(?:server|internal|network|connection|returned).error|fetch|ECONN|ENOTFOUND/gi

/** V1 would try a stopped call six times. An invisible joiner in each such word keeps it from that. */
export function withoutRetries(hooks: Hooks): Hooks {
  const hook = hooks[SYSTEM_HOOK]
  const disguise = (word: string): string => `${word.slice(0, 1)}\u2060${word.slice(1)}`
  const stopOnce = (error: Error): never => {
    throw new Error(error.message.replace(PASSING_FAULT, disguise))
  }
  return hook ? { ...hooks, [SYSTEM_HOOK]: (...args) => hook(...args).catch(stopOnce) } : hooks
}
