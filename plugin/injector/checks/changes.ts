// The texts of written files, before and after.
import { join } from "node:path"
import { contentOnDisk, contentsInGit } from "../../../candidates/checks/contents.ts"
import { type Change, type Content, toContent } from "../../../candidates/checks/judge-change.ts"
import { gitOutput } from "../../../workspace/git.ts"
import { groupBy } from "../../../workspace/lists.ts"
import { findIgnored } from "../changes/git-moves.ts"
import type { WrittenFile } from "../writes/watch.ts"

const PATIENCE = 1000

export async function readChanges(files: readonly WrittenFile[]): Promise<(Change & { written: WrittenFile })[]> {
  const inGit = new Map<WrittenFile, Content | undefined>()
  for (const [root, own] of groupBy(
    files.filter(({ commit }) => commit),
    (each) => each.root,
  )) {
    const names = own.map(({ file }) => file)
    const contents = await contentsInGit(root, own[0]?.commit ?? "", names, AbortSignal.timeout(PATIENCE)).catch(
      () => [],
    )
    for (const [at, each] of own.entries()) inGit.set(each, contents[at] ?? "unknown")
  }
  return files.map((written) => {
    const { root, file, earlier, isShared } = written
    const kept = typeof earlier === "object" ? toContent(earlier) : earlier
    const before = isShared ? "unknown" : together(kept, inGit.get(written))
    return { file, before, after: contentOnDisk(join(root, file)), written }
  })
}

/** One command may check a file out and then change it. The lines of both versions are old. */
function together(kept: Content | undefined, committed: Content | undefined): Content {
  if (typeof kept === "object" && typeof committed === "object") return { text: `${kept.text}\n${committed.text}` }
  return (kept === "absent" ? committed : kept) ?? committed ?? kept ?? "absent"
}

/** Those of these files that may hold secrets, which a script can have put there without the model seeing them. */
export async function findHidden(root: string, files: readonly string[]): Promise<Set<string>> {
  const signal = AbortSignal.timeout(PATIENCE)
  const ignored = await findIgnored((args, input) => gitOutput(root, args, { input, signal }), files)
  return new Set(files.filter((file) => ignored.has(file) || signal.aborted || /(?:^|\/)\.env|\.env$/.test(file)))
}
