// Which repository and commit an export is from. Neither names a person, a branch or a local folder.
import { basename } from "node:path"
import { askGit } from "../../workspace/git.ts"
import { findProject } from "../../workspace/worktree.ts"

export interface Origin {
  /** Its remote's address, the same for a clone by SSH and by HTTPS. Without one, its folder's name. */
  repository: string
  commit: string | null
}

/** Nothing for a remote that is a folder. */
export function toRepositoryUrl(remote: string): string | undefined {
  const address = remote.includes("://") ? remote : remote.replace(/^(?:[^/]*@)?([^/\\:@]{2,}):\/?/, "ssh://$1/")
  // A password may hold a slash, and then a URL's parser would take its start for the host.
  const [, scheme, place] = /^([a-z+]+):\/\/(?:[^?#]*@)?([^?#@/][^?#@]*)(?:[?#][^@]*)?$/i.exec(address) ?? []
  if (!place || scheme === "file") return undefined
  const bare = /^https?$/i.test(scheme ?? "") ? place : place.replace(/^([^/:]+):\d+/, "$1")
  return `https://${bare.replace(/(?:\.git)?\/*$/, "").replace(/^[^/]+/, (host) => host.toLowerCase())}`
}

export function originOf(worktree: string): Origin {
  const ask = (...args: string[]): string => {
    const { status, stdout } = askGit(worktree, args)
    return status === 0 ? stdout.trim() : ""
  }
  const remotes = ask("remote").split("\n")
  const remote = ask("remote", "get-url", "--", remotes.includes("origin") ? "origin" : (remotes[0] ?? ""))
  return {
    repository: toRepositoryUrl(remote) ?? basename(findProject(worktree)),
    commit: ask("rev-parse", "HEAD") || null,
  }
}
