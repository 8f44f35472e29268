// Weights go into the user's cache, never into the checkout.
import { createWriteStream, existsSync, mkdirSync, renameSync } from "node:fs"
import { join } from "node:path"
import { pipeline } from "node:stream/promises"
import { cacheFolder } from "../../workspace/folders.ts"

export const MODELS_HOME = join(cacheFolder(process.env), "models")
const HUB = process.env.HF_ENDPOINT ?? "https://huggingface.co"

/** Gives the folder that holds these files of a model. */
export async function download(model: string, files: readonly string[]): Promise<string> {
  const folder = join(MODELS_HOME, "weights", model)
  mkdirSync(folder, { recursive: true })
  for (const file of files.filter((name) => !existsSync(join(folder, name)))) {
    const response = await fetch(`${HUB}/${model}/resolve/main/${file}`)
    if (!response.ok || !response.body) throw new Error(`The hub answered ${response.status} for ${file} of ${model}.`)
    await pipeline(response.body, createWriteStream(join(folder, `${file}.part`)))
    renameSync(join(folder, `${file}.part`), join(folder, file))
  }
  return folder
}
