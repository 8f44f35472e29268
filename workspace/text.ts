/** Users' text as one line of bounded length. */
export function oneLine(text: string, most = 80): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim()
  return line.length > most ? `${line.slice(0, most - 1).toWellFormed()}…` : line
}

/** Users' and models' text with its control characters spelled out, so that it cannot drive the terminal. */
export function plain(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  )
}

/**
 * From the start of a local path to its last separator. A folder's name may hold anything, so words between two paths of
 * one line go too.
 */
const FOLDERS = /(?<=^|[\s"'(=/])(?:file:|~|\.\.?|[a-z]:)?[\\/](?:.*[\\/])?/gi

/** A text that is fit for sharing: a local model may be named by its file, and a host's error may name a folder. */
export function withoutFolders(text: string): string {
  return text.replace(FOLDERS, "…/")
}

/** The same for a model's name, in which a relative path shows by its file's ending. The provider stays. */
export function modelWithoutFolders(name: string): string {
  return withoutFolders(name).replace(
    /(?<=^[^\\/…]*[\\/])[^…]+[\\/](?=[^\\/]+\.(?:gguf|safetensors|bin|llamafile|onnx)$)/i,
    "…/",
  )
}
