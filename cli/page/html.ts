import { plain } from "../../workspace/text.ts"

/** Markup that we wrote. Whatever else reaches a page is escaped. */
export class Html {
  readonly markup: string

  constructor(markup: string) {
    this.markup = markup
  }
}

/** A list is joined, and `false`, `null` and `undefined` leave nothing. */
export type Child = Html | string | number | false | null | undefined | readonly Child[]

/** A template whose values stay text, in an element or in a quoted attribute. */
export function html(strings: TemplateStringsArray, ...values: Child[]): Html {
  return new Html(strings.reduce((markup, string, at) => markup + toMarkup(values[at - 1]) + string))
}

function toMarkup(child: Child): string {
  if (child instanceof Html) return child.markup
  if (Array.isArray(child)) return child.map(toMarkup).join("")
  if (child === false || child === null || child === undefined) return ""
  return plain(String(child)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
}

/** A long path breaks between its folders. */
export function path(name: string): Html {
  return html`${name.split(/(?<=\/)/).map((part) => html`${part}<wbr>`)}`
}

/** Our own sentences mark commands with backticks. */
export function sentence(text: string): Html {
  const pieces = text.split(/`([^`]+)`/)
  return html`${pieces.map((piece, at) => (at % 2 ? html`<code>${piece}</code>` : piece))}`
}

/** A column that holds a number is set to the right. Each cell names its column, for a screen too narrow for a table. */
export function table(header: readonly string[], rows: readonly (readonly Child[])[]): Html {
  const side = header.map((_, at) => rows.some((row) => typeof row[at] === "number") && html` class="n"`)
  const cell = (value: Child, at: number): Html =>
    html`<td${side[at]} data-label="${header[at]}">${typeof value === "number" ? value.toLocaleString("en") : value}</td>`
  return html`<table><thead><tr>${header.map((name, at) => html`<th${side[at]}>${name}</th>`)}</tr></thead>
<tbody>${rows.map((row) => html`<tr>${row.map(cell)}</tr>`)}</tbody></table>`
}
