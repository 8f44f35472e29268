// Both charts have one axis: the calls in order of time.
import { type Html, html } from "../../page/html.ts"

export const HEIGHT = 1000
/** With more calls than this, the gaps between them would be thinner than a pixel. */
const SPACED = 150

export class Axis {
  readonly #calls: number
  readonly #gap: number

  constructor(calls: number) {
    this.#calls = calls
    this.#gap = calls > SPACED ? 0 : 0.08
  }

  box(at: number, y: number, height: number, width = 1): string {
    return `M${at + this.#gap} ${y}h${width - 2 * this.#gap}v${height}h${2 * this.#gap - width}z`
  }

  svg(kind: string, shapes: Html | Html[]): Html {
    return html`<svg class="${kind}" viewBox="0 0 ${this.#calls} ${HEIGHT}" preserveAspectRatio="none" aria-hidden="true">${shapes}</svg>`
  }

  /** A box for each of these calls, given by index and in order. Where there are no gaps, neighbours share one. */
  marks(tone: string, indexes: readonly number[] = []): Html {
    const runs: { at: number; width: number }[] = []
    for (const at of indexes) {
      const last = runs.at(-1)
      if (last && this.#gap === 0 && last.at + last.width === at) last.width++
      else runs.push({ at, width: 1 })
    }
    return html`${runs.length > 0 && html`<path class="${tone}" d="${runs.map(({ at, width }) => this.box(at, 0, HEIGHT, width)).join("")}"/>`}`
  }

  ticks(indexes: readonly number[] = []): Html {
    return html`${indexes.length > 0 && html`<path class="tick" d="${indexes.map((at) => `M${at + 0.5} 0v${HEIGHT}`).join("")}"/>`}`
  }
}
