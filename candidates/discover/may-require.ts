import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { readOpening } from "../../workspace/disk.ts"
import { expandHome, PROJECT_SETTINGS, userSettingsPath } from "../../workspace/folders.ts"
import { findWorktree } from "../../workspace/worktree.ts"
import { isMarkedRequired } from "../parse/required.ts"
import { findFolders } from "./walk.ts"

/**
 * Whether any call from this directory could have required content. It is asked when the real readers have failed, so it
 * needs no library, and in doubt it says yes.
 */
export function mayRequire(directory: string, env: NodeJS.ProcessEnv): boolean {
  const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, "utf8") : "")
  try {
    const worktree = findWorktree(directory)
    if (existsSync(join(worktree, ".waybill/contracts"))) return true
    if (/requirement|sources/i.test(textOf(join(worktree, PROJECT_SETTINGS)))) return true
    const layers = Array.from(textOf(userSettingsPath(env)).matchAll(/"path"\s*:\s*(".*?")/g), ([, path = ""]) =>
      expandHome(JSON.parse(path), env),
    )
    const own = findFolders(worktree, (name) => name === ".waybill").map((base) => join(worktree, base, ".waybill"))
    return [...own, ...layers].some((folder) =>
      readdirSync(folder, { recursive: true, encoding: "utf8" })
        .filter((name) => /\.(?:md|markdown)/i.test(name))
        .some((name) => {
          const opening = readOpening(join(folder, name))
          return opening === undefined || isMarkedRequired(opening)
        }),
    )
  } catch {
    return true
  }
}
