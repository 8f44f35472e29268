// The line and the dialog that both terminals show, drawn with the host's own copy of its libraries.
import { stateFolder } from "../../records/folders.ts"
import { readStatus } from "../../records/status.ts"
import { type StatusWords, summarise, type Tone } from "./words.ts"

const REFRESH = 1000

/** A plain import of these finds nothing once the package is installed from a tarball. */
const hostModule = (name: string) => import(`opentui:runtime-module:${encodeURIComponent(name)}`)

function summaryOf(session: string): StatusWords {
  try {
    return summarise(session, readStatus(stateFolder(), session))
  } catch (error) {
    return { tone: "warning", line: "records unreadable", detail: `Waybill cannot read its records: ${error}` }
  }
}

export function dialogOf(session: string | undefined): { title: string; message: string } {
  const message = session ? summaryOf(session).detail : "Open a session, or send a prompt, to see which rules it has."
  return { title: "Waybill", message }
}

/** Gives a component. If it cannot be drawn it shows nothing, so that the host's own view stays whole. */
export async function loadLine(
  colourOf: (tone: Tone) => unknown,
): Promise<(session: () => string | undefined) => unknown> {
  const [{ jsx }, { createMemo, createSignal, ErrorBoundary, onCleanup }] = await Promise.all([
    hostModule("@opentui/solid/jsx-runtime"),
    hostModule("solid-js"),
  ])
  function line(session: () => string | undefined): unknown {
    const [tick, setTick] = createSignal(0)
    const timer = setInterval(() => setTick(tick() + 1), REFRESH).unref()
    onCleanup(() => clearInterval(timer))
    const summary = createMemo(() => {
      tick()
      const id = session()
      return id ? summaryOf(id) : undefined
    })
    return jsx("text", {
      get fg() {
        return colourOf(summary()?.tone ?? "quiet")
      },
      get children() {
        return summary() ? `Waybill: ${summary().line}` : ""
      },
    })
  }
  return (session) =>
    ErrorBoundary({
      fallback: () => null,
      get children() {
        return line(session)
      },
    })
}
