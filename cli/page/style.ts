/** What every page shares. `.pass`, `.fail`, `.unproven`, `.neutral` and `.s0` to `.s7` each set `--tone`. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1b2230; --soft: #5a6475; --line: #dfe3ea; --link: #1f5fc4;
  --pass: #18794e; --fail: #c62a2f; --unproven: #946200; --neutral: #667085;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #181c25; --ink: #e5e9f0; --soft: #9ba5b7; --line: #2b3240; --link: #82b1ff;
    --pass: #4cc38a; --fail: #ff7b80; --unproven: #f0b849; --neutral: #929cae;
  }
}
.pass { --tone: var(--pass) } .fail { --tone: var(--fail) }
.unproven { --tone: var(--unproven) } .neutral { --tone: var(--neutral) }
.s0 { --tone: #8491a8 } .s1 { --tone: #5b84d6 } .s2 { --tone: #9ec3f2 } .s3 { --tone: #ee8a2f }
.s4 { --tone: #f7c88f } .s5 { --tone: #c46fb4 } .s6 { --tone: #2c9489 } .s7 { --tone: #8bd0c0 }
* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--ink); font: 14px/1.5 system-ui, sans-serif }
main { max-width: 1120px; margin: auto; padding: 24px 20px; display: grid; grid-template-columns: minmax(0, 1fr); gap: 14px }
header, section { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 16px 20px; overflow-wrap: break-word }
header { border-left: 6px solid var(--tone, var(--line)) }
h1 { margin: 0 0 6px; font-size: 20px; font-weight: 500 }
h1 strong { color: var(--tone); font-size: 28px; letter-spacing: .02em; margin-right: 12px }
h2 { margin: 0 0 10px; font-size: 15px }
h3 { margin: 14px 0 4px; font-size: 13px }
p, ul { margin: 4px 0 }
ul { padding-left: 18px }
a { color: var(--link) }
small, footer, .soft { color: var(--soft); font-size: 12.5px; font-weight: 400 }
code, pre { font: 12.5px/1.45 ui-monospace, monospace }
pre { overflow-wrap: anywhere; margin: 4px 0; padding: 8px 10px; max-height: 320px; overflow: auto; white-space: pre-wrap; background: var(--page); border-radius: 6px }
table { width: 100%; border-collapse: collapse }
th, td { padding: 4px 16px 4px 0; text-align: left; vertical-align: top; border-top: 1px solid var(--line) }
th { color: var(--soft); font-size: 12.5px; font-weight: 500; border: 0; white-space: nowrap }
.n { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.badge { color: var(--tone); font-weight: 600; white-space: nowrap }
.name { overflow-wrap: anywhere }
td code, td a { white-space: nowrap }
.key::before { content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 3px; background: var(--tone) }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 8px 0 0; padding: 0; list-style: none; font-size: 12.5px }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px }
[hidden] { display: none !important }
@media (max-width: 760px) {
  main { padding: 12px 8px }
  header, section { padding: 12px }
  h1 { font-size: 17px }
  h2 small { display: block }
  thead { display: none }
  table, tbody, td { display: block }
  tr { display: flex; flex-wrap: wrap; gap: 0 14px; padding: 6px 0; border-top: 1px solid var(--line) }
  td, td.n { padding: 0; border: 0; text-align: left; max-width: 100% }
  td:first-child { flex-basis: 100%; font-weight: 600 }
  td:empty { display: none }
  td[data-label]:not(:first-child)::before { content: attr(data-label) ": "; color: var(--soft); font-size: 12.5px }
  td code, td a { white-space: normal }
}
`
