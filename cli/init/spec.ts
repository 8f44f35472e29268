import { existsSync, readFileSync, statSync } from "node:fs"
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path"
import { unescape as unescapeUrl } from "node:querystring"
import manifest from "../../package.json" with { type: "json" }
import { beneath } from "../../workspace/disk.ts"
import { git } from "../../workspace/git.ts"
import { UserError } from "../../workspace/problem.ts"
import { realPath } from "../../workspace/worktree.ts"

/** The last word of a package name, git URL, tarball or path. */
const OUR_NAME = /(^|[/\\:])(opencode-)?waybill(\.git|-\d[^/]*\.tgz)?\/?([@#].*)?$/i
const REMOTE = /^(git\+\w+|git|github|gitlab|bitbucket|https?|ssh|file):|^[\w.-]+@[\w.+-]+:/

/** The file or folder on this machine that an entry of a config in `base` names. */
export function localPath(spec: string, base: string): string | undefined {
  const url = /^(?:git\+)?file:(?:\/\/)?([^#]*)/.exec(spec)?.[1]
  if (url !== undefined) return resolve(base, unescapeUrl(url).replace(/^\/(?=[a-z]:)/i, ""))
  return spec.startsWith(".") || isAbsolute(spec) ? resolve(base, spec) : undefined
}

function isOurFolder(folder: string): boolean {
  try {
    return JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).name === manifest.name
  } catch {
    return false
  }
}

function isOurRepository(folder: string): boolean {
  try {
    return JSON.parse(git(folder, "show", "HEAD:package.json")).name === manifest.name
  } catch {
    return false
  }
}

/** Whether an entry means Waybill, and if so, whether both lines can load it as it is spelt. */
export function recognise(spec: string, base: string): "loads" | "broken" | undefined {
  const path = localPath(spec, base)
  if (spec.startsWith(`${manifest.name}@`)) return "loads"
  if (!path) return OUR_NAME.test(spec) ? "loads" : undefined
  if (isOurFolder(path) || (spec.startsWith("git+") && isOurRepository(path))) return "loads"
  // V2 skips an entry that names a file.
  if (path.endsWith(join("plugin", "server.ts")) && isOurFolder(dirname(dirname(path)))) return "broken"
  if (!OUR_NAME.test(path)) return undefined
  if (!existsSync(path)) return "broken"
  const packed = spec.startsWith("git+") || (spec.startsWith("file:") && statSync(path).isFile())
  return packed ? "loads" : undefined
}

/** The entry for a git URL or a path typed here. A folder in `worktree` is named relative to `base`, for every clone. */
export function toSpec(given: string, base: string, worktree: string | undefined): string {
  // Without the prefix, a URL is taken for a tarball's.
  if (/^(https?|ssh):.*\.git(#.*)?$/.test(given)) return named(`git+${given}`, base)
  if (REMOTE.test(given)) return named(given, base)
  const path = realPath(given)
  if (path.endsWith(".tgz") && existsSync(path)) return named(`file:${path}`, base)
  if (!isOurFolder(path)) {
    throw new UserError(
      `${given} is not a folder that holds ${manifest.name}. Give --plugin such a folder, or a git URL.`,
    )
  }
  if (worktree === undefined || beneath(worktree, path) === undefined) return path
  const inner = relative(base, path).split(sep).join("/")
  return inner.startsWith("../") ? inner : `./${inner}`
}

/** A fork or a mirror may go by any name. With ours before it, it can be found again. */
function named(spec: string, base: string): string {
  return recognise(spec, base) ? spec : `${manifest.name}@${spec}`
}
