/** These sessions, with their sub-agents and theirs. */
export function withDescendants(
  roots: readonly string[],
  stored: readonly { id: string; parent?: string }[],
): Set<string> {
  const sessions = new Set(roots)
  const children = stored.filter(({ parent }) => parent)
  for (const session of sessions) for (const { id, parent } of children) if (parent === session) sessions.add(id)
  return sessions
}

/** The top-level session above a sub-agent. Damaged records may name parents in a circle, which ends the search. */
export function rootOf(session: string, parentOf: (session: string) => string | null | undefined): string {
  const line = new Set([session])
  for (const each of line) line.add(parentOf(each) ?? each)
  return [...line].at(-1) ?? session
}
