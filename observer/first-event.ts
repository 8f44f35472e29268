// A provider can answer 200 and then send nothing but an error, as Anthropic does when it is overloaded.

/** So much of an answer is looked at. The events that open one can repeat the whole request's instructions and tools. */
const MOST_CHARACTERS = 1024 * 1024
/** Events that say nothing yet of whether a model has read the request. */
const OPENING = /^(?:ping|response\.(?:created|in_progress|queued))$/

/** Whether an event in JSON is an error. Undefined while that is open, as for a keep-alive. */
export function isErrorEvent(json: string): boolean | undefined {
  try {
    const [{ type, error }] = [JSON.parse(json)].flat()
    return OPENING.test(type) ? undefined : Boolean(error) || type === "error" || type === "response.failed"
  } catch {
    return undefined
  }
}

/** Reads a copy of an answer up to its first telling event, and lets the rest go. Call it before the host reads. */
export async function beginsWithError(response: Response): Promise<boolean> {
  const reader = response.ok && !response.bodyUsed ? response.clone().body?.getReader() : undefined
  if (!reader) return false
  const decoder = new TextDecoder()
  let [text, read] = ["", 0]
  try {
    for (let chunk = await reader.read(); !chunk.done && text.length < MOST_CHARACTERS; chunk = await reader.read()) {
      text += decoder.decode(chunk.value, { stream: true })
      // Bedrock's frames are binary, and name their kind in a header.
      const kind = /:message-type.{3}(event|exception|error)/s.exec(text.slice(0, 200))?.[1]
      if (kind) return kind !== "event"
      const end = text.lastIndexOf("\n") + 1
      for (const [, json = ""] of text.slice(read, end).matchAll(/^data:(.*)/gm)) {
        const isError = isErrorEvent(json)
        if (isError !== undefined) return isError
      }
      read = end
    }
    return isErrorEvent(text) ?? false
  } catch {
    // The call was aborted, or its connection lost.
    return false
  } finally {
    reader.cancel().catch(() => {})
  }
}
