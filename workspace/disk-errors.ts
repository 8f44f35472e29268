import { existsSync } from "node:fs"
import { dirname } from "node:path"
import { isLink } from "./disk.ts"
import { UserError } from "./problem.ts"

const CAUSES: Record<string, string> = {
  EISDIR: "is a folder, where a file belongs. Move it away.",
  EACCES: "may not be read or written. Check its permissions, and its folder's.",
  EPERM: "may not be changed. Check its owner, and its folder's.",
  EROFS: "lies on a read-only disk. Use a place that can be written to.",
  ENOSPC: "cannot be written, since the disk is full. Make room.",
  EDQUOT: "cannot be written, since your quota is used up. Make room.",
  ELOOP: "leads through a loop of links. Remove the link.",
  ENAMETOOLONG: "is too long a path. Use a shorter one.",
}

/** The longest start of a path that is there. */
const existingPart = (path: string): string => (existsSync(path) || isLink(path) ? path : existingPart(dirname(path)))

/** Words for an error that comes from how the user's disk stands. Any other error is given back as it is. */
export function explainDiskError(error: unknown): unknown {
  const { code: given = "", syscall = "", path = "" } = (error ?? {}) as NodeJS.ErrnoException
  // `rm` and `cp` put a prefix before the system's code.
  const code = `${given}`.replace("ERR_FS_", "")
  const told = (message: string): UserError => new UserError(message, { cause: error })
  if (syscall.startsWith("spawn"))
    return told(`${path} cannot be run (${code}). Check that it is installed and on PATH.`)
  if (syscall === "uv_cwd") return told("The current folder is gone. Change to another.")
  if (syscall === "mkdtemp" && code === "ENOENT")
    return told(`${dirname(path)} does not exist. Make it, or set TMPDIR.`)
  if (code === "ENOTDIR" || (syscall === "mkdir" && /^E(?:EXIST|NOENT)$/.test(code)))
    return told(`${existingPart(path)} is not a folder, but one is needed there. Move it away.`)
  // Errors of an open file name no path.
  return code in CAUSES && (path || /^(?:read|write)$/.test(syscall))
    ? told(`${path || "A file"} ${CAUSES[code]}`)
    : error
}
