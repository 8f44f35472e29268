import { basename } from "node:path"
import { beneath, readText, watched } from "../../workspace/disk.ts"
import { untilNextFile } from "../../workspace/opencode/system-text.ts"
import { realPath } from "../../workspace/worktree.ts"
import { withoutHeader } from "../parse/header.ts"
import type { HostFile } from "../types.ts"

/** Compares what the host has `sent` of a file with the disk. Without that, the host is taken to send the file as it is. */
export function watchHostFile(worktree: string, path: string): (sent?: string) => HostFile {
  const onDisk = watched((disk) => {
    const stamp = disk.stamp(path)
    try {
      return { text: readText(path, stamp).trim(), real: realPath(path) }
    } catch (error) {
      // The host's files are the host's to complain of.
      disk.explain(error)
      return { text: "", real: realPath(path) }
    }
  })
  let last: HostFile | undefined
  return (sent) => {
    const { text, real } = onDisk()
    const given = sent?.replace(/\r\n?/g, "\n").trimStart() ?? text
    // V2 goes on sending a file's old text after an edit.
    const isCurrent = given.startsWith(text)
    const [body, isWhole] = [withoutHeader(isCurrent ? text : untilNextFile(given)), isCurrent && text !== ""]
    if (last?.body === body && last.isWhole === isWhole && last.real === real) return last
    const name = beneath(worktree, path) ?? beneath(worktree, real)
    last = { path, real, name, label: name ?? `the user's ${basename(path)}`, body, isWhole }
    return last
  }
}
