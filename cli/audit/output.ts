import { closeSync, fchmodSync, fstatSync, openSync, writeFileSync } from "node:fs"

/** Writes a file that only its owner can read, even where it was there before with a wider mode. */
export function writePrivately(path: string, chunks: Iterable<string>): void {
  try {
    const file = openSync(path, "w", 0o600)
    if (fstatSync(file).isFile()) fchmodSync(file, 0o600)
    for (const chunk of chunks) writeFileSync(file, chunk)
    closeSync(file)
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw code
      ? new Error(`${path} cannot be written (${code}). Name a file in a folder that you can write to.`)
      : error
  }
}
