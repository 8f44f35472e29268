import { closeSync, existsSync, fchmodSync, fstatSync, openSync, statSync, writeFileSync } from "node:fs"
import { readOpening } from "../workspace/disk.ts"
import { UserError } from "../workspace/problem.ts"

/** How each of our pages, exports and reports begins. */
const OURS = [
  /^<!doctype html>\n(?:.*\n){3}<meta http-equiv="Content-Security-Policy" content="default-src &#?\w+;none.*\n.*\n<title>(?:\w+: Waybill audit<|Experiment )/,
  /^\{"type":"(?:receipt","id":".*"verdict"|audit","format")/,
  /^\{\n {2}"about": "(?:Scripted provider|Model .*): this report/,
]

/** Throws if writing there would replace a file that we did not write. Ask before any long work, too. */
export function refuseForeignFile(path: string): void {
  const found = existsSync(path) ? statSync(path) : undefined
  if (found?.isDirectory()) throw new UserError(`${path} is a folder, so it cannot be written. Name another place.`)
  if (found?.isFile() && found.size > 0 && !OURS.some((start) => start.test(readOpening(path) ?? "")))
    throw new UserError(`${path} was not written by Waybill, so it was left as it is. Move it, or name another place.`)
}

/** Writes a file that only its owner can read, even where it was there before with a wider mode. */
export function writePrivately(path: string, chunks: Iterable<string>): void {
  refuseForeignFile(path)
  try {
    const file = openSync(path, "w", 0o600)
    if (fstatSync(file).isFile()) fchmodSync(file, 0o600)
    for (const chunk of chunks) writeFileSync(file, chunk)
    closeSync(file)
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException
    if (!syscall) throw error
    throw new UserError(`${path} cannot be written (${code}). Name a file in a folder that you can write to.`)
  }
}
