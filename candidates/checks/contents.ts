// Gets the texts that checks are run on.
import { readFileSync } from "node:fs"
import { readOpeningBytes, statOf } from "../../workspace/disk.ts"
import { gitOutput } from "../../workspace/git.ts"
import { type Content, LARGEST_CHECKED, toContent } from "./judge-change.ts"

/** A link is not followed, since it may lead to any file of the user's. */
export function contentOnDisk(path: string): Content {
  const stats = statOf(path)
  if (!stats?.isFile()) return stats ? "binary" : "absent"
  try {
    if (stats.size <= LARGEST_CHECKED) return toContent(readFileSync(path))
    return toContent(readOpeningBytes(path)) === "binary" ? "binary" : "unknown"
  } catch {
    return "unknown"
  }
}

/** Of these files in one commit, in their order. */
export async function contentsInGit(
  root: string,
  commit: string,
  files: readonly string[],
  signal?: AbortSignal,
): Promise<Content[]> {
  const asked = files.filter((file) => !file.includes("\n"))
  const input = asked.map((file) => `${commit}:${file}\n`).join("")
  const output = input && (await gitOutput(root, ["cat-file", "--batch"], { input, signal, encoding: "latin1" }))
  let at = 0
  return files.map((file) => {
    if (file.includes("\n")) return "unknown"
    const start = output.indexOf("\n", at) + 1
    const [, kind, size] = /^\w+ (\w+) (\d+)\n$/.exec(output.slice(at, start)) ?? []
    at = size ? start + Number(size) + 1 : start
    return kind === "blob" ? toContent(Buffer.from(output.slice(start, at - 1), "latin1")) : "absent"
  })
}
