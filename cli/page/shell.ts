import { createHash } from "node:crypto"
import { Html, html } from "./html.ts"
import { STYLE } from "./style.ts"

export interface Page {
  title: string
  body: Html
  /** Added to the shared style. It is our own text, as is `script`: neither may hold anything of a user's. */
  style?: string
  script?: string
}

/** One self-contained document. Its policy lets it load and send nothing, and allows no `style` attribute. */
export function toDocument({ title, body, style = "", script = "" }: Page): string {
  const hash = (code: string): string => `'sha256-${createHash("sha256").update(code).digest("base64")}'`
  const policy = `default-src 'none'; style-src ${hash(STYLE + style)}; script-src ${hash(script)}; base-uri 'none'; form-action 'none'`
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Html(STYLE + style)}</style>
</head>
<body>
<main>${body}</main>
<script>${new Html(script)}</script>
</body>
</html>
`.markup
}
