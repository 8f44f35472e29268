/** The folder before a pattern's first wildcard, and whether the pattern goes on to any depth. */
export function rootOf(glob: string): { root: string; isDeep: boolean } {
  const root = /^(?:[^*?|/]+\/)*/.exec(glob)?.[0] ?? ""
  return { root: root.replace(/\\(?=[()[\]{}])/g, ""), isDeep: glob.startsWith("**", root.length) }
}
