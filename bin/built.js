import { accessSync, constants, existsSync, readFileSync, statSync } from "node:fs"
import { fileURLToPath } from "node:url"

export const root = new URL("../", import.meta.url)

/** Only a checkout changes in place. A package's files lose their dates, and are replaced together. */
export const isPackage = root.pathname.includes("/node_modules/")

/** Whether this entry of the bundle is there, and made from today's source. */
export function isBuilt(entry) {
  return existsSync(entry) && (isPackage || isFresh())
}

function isFresh() {
  try {
    const sources = Object.entries(JSON.parse(readFileSync(new URL("dist/sources.json", root), "utf8")))
    const folder = fileURLToPath(root)
    return sources.every(([path, changed]) => statSync(folder + path).mtimeMs === changed)
  } catch {
    return false
  }
}

export function canBuild() {
  try {
    accessSync(root, constants.W_OK)
    return true
  } catch {
    return false
  }
}
