import { createHash } from "node:crypto"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

export const root = fileURLToPath(new URL("..", import.meta.url))
export const dist = join(root, "dist")

/** Of the contents, because a package's files lose their dates. */
export function digestOf(files) {
  const hash = createHash("sha1")
  for (const file of files) hash.update(readFileSync(root + file))
  return hash.digest("hex")
}

/** Whether this entry's bundle was made from the source as it is now. */
export function isFresh(name) {
  try {
    const { files, digest } = JSON.parse(readFileSync(join(dist, name, "sources.json"), "utf8"))
    return digestOf(files) === digest
  } catch {
    return false
  }
}
