/** Lists by key, in the order met. Node 20 has no `Map.groupBy`. */
export function groupBy<Each, Key>(all: Iterable<Each>, keyOf: (each: Each) => Key): Map<Key, Each[]> {
  const groups = new Map<Key, Each[]>()
  for (const each of all) groups.get(keyOf(each))?.push(each) ?? groups.set(keyOf(each), [each])
  return groups
}

export function sumOf<Each>(all: readonly Each[], numberOf: (each: Each) => number): number {
  return all.reduce((sum, each) => sum + numberOf(each), 0)
}

/** The first few of a list, with a last entry that says how many more there are. */
export function firstFew(entries: readonly string[], most: number): string[] {
  const rest = entries.length - most
  return rest > 0 ? [...entries.slice(0, most), `and ${rest.toLocaleString("en")} more`] : [...entries]
}

/** The same, as part of a sentence. */
export function listFew(entries: readonly string[], most: number): string {
  return firstFew(entries, most)
    .join(", ")
    .replace(/, (?=and [\d,]+ more$)/, " ")
}
