// The texts of written files, before and after.
import { join } from "node:path"
import { contentOnDisk, contentsInGit } from "../../../candidates/checks/contents.ts"
import { type Change, type Content, toContent } from "../../../candidates/checks/judge-change.ts"
import { gitOutput } from "../../../workspace/git.ts"
import { groupBy } from "../../../workspace/lists.ts"
import { findIgnored } from "../changes/git-moves.ts"
import { isRepository } from "../changes/listing.ts"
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

/** Whether a file may hold secrets, which a script can have put there without the model seeing them. So it may if git cannot say. */
export async function isHidden({ root, file }: WrittenFile): Promise<boolean> {
  if (/(?:^|\/)\.env|\.env$/.test(file)) return true
  const git = (args: readonly string[], input?: string): Promise<string> =>
    gitOutput(root, args, { input, signal: AbortSignal.timeout(PATIENCE) })
  return isRepository(root) && ((await findIgnored(git, [file]))?.has(file) ?? true)
}
