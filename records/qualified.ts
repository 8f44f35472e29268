import { existsSync, mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"

/** A host version and a plugin version, which are qualified only together. */
export interface Pairing {
  host: string
  plugin: string
}

function markOf(state: string, { host, plugin }: Pairing): string {
  return join(state, "qualified", encodeURIComponent(`opencode-${host}-waybill-${plugin}`))
}

export function markQualified(state: string, pairing: Pairing): void {
  const mark = markOf(state, pairing)
  mkdirSync(dirname(mark), { recursive: true, mode: 0o700 })
  writeFileSync(mark, "", { mode: 0o600 })
}

export function isQualified(state: string, pairing: Pairing): boolean {
  return existsSync(markOf(state, pairing))
}
