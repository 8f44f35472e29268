import { createRequire } from "node:module"
import { Worker } from "node:worker_threads"
import { memoByKey } from "./memo.ts"

const MAX_PIECE_LENGTH = 1000
const REMEMBERED_PIECES = 10_000

/** The tokenizer takes quadratic time on an unbroken run. Cutting where it would cut anyway keeps the count exact. */
function toPieces(text: string): string[] {
  const pieces: string[] = []
  for (let start = 0; start < text.length; ) {
    const window = text.slice(start, start + MAX_PIECE_LENGTH)
    const cut = window.length < MAX_PIECE_LENGTH ? undefined : /^.*(?:\S(?= \p{L})|\n(?=[\p{L}#-]))/su.exec(window)?.[0]
    pieces.push(cut ?? window)
    start += (cut ?? window).length
  }
  return pieces
}

// Given as text, since the bundled command has no file of its own to start a worker from.
const WORKER = `
const { parentPort, workerData } = require("node:worker_threads")
const { countTokens } = require(workerData.tokenizer)
const plainText = { disallowedSpecial: new Set() }
parentPort.postMessage(workerData.texts.map((pieces) => pieces.reduce((sum, piece) => sum + countTokens(piece, plainText), 0)))
`

/** The tokenizer's tables leave with the worker, and the host keeps answering while they load. */
export async function countInWorker(texts: string[]): Promise<number[]> {
  const tokenizer = createRequire(import.meta.url).resolve("gpt-tokenizer/encoding/o200k_base")
  const worker = new Worker(WORKER, { eval: true, execArgv: [], workerData: { tokenizer, texts: texts.map(toPieces) } })
  return new Promise((resolve, reject) => worker.once("message", resolve).once("error", reject).once("exit", reject))
}

/** Counts in this thread, for a command that has texts streaming by. Requests repeat each other, so pieces recur. */
export async function loadTokenizer(): Promise<(text: string) => number> {
  const { countTokens } = await import("gpt-tokenizer/encoding/o200k_base")
  const plainText = { disallowedSpecial: new Set<string>() }
  const counts = memoByKey<number>(REMEMBERED_PIECES)
  return (text) => toPieces(text).reduce((sum, piece) => sum + counts(piece, () => countTokens(piece, plainText)), 0)
}
