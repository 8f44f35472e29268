export const STYLE = `
main { --label: 230px }
.plot, .rule { display: grid; grid-template-columns: var(--label) minmax(0, 1fr); gap: 3px 10px; align-items: center; position: relative }
.plot > span, .rule > span { text-align: right }
.rule { align-items: start; margin: 6px 0; line-height: 1.25 }
#find { float: right; width: 220px; max-width: 100%; font: inherit; font-weight: 400; font-size: 13px }
#rules h2 { display: flow-root }
#rules svg, summary { cursor: pointer }
#mend ol { margin: 0; padding-left: 24px }
#mend li { padding: 6px 0 8px; border-top: 1px solid var(--line) }
#mend li > :is(a, .badge) { font-size: 15px; font-weight: 600; margin-right: 6px }
#mend p { margin: 1px 0 }
#mend .soft { font-size: inherit }
.story :is(p, ul), .file ul { line-height: 1.5 }
.file { padding: 3px 0; border-top: 1px solid var(--line) }
#calls > summary h2 { display: inline }
#calls > label { display: block; margin-top: 8px; font-size: 13px }
svg { display: block; width: 100%; height: 16px; fill: var(--tone) }
path { fill: var(--tone); vector-effect: non-scaling-stroke }
.lane { background: linear-gradient(var(--line), var(--line)) center / 100% 1px no-repeat; overflow: visible }
.lane :is(.fail, .unproven, .tick) { stroke: var(--tone); stroke-width: 1.5 }
.tick { --tone: var(--ink) }
.key.tick::before { width: 2px }
.chart { height: 220px; margin-top: 8px; border-bottom: 1px solid var(--line) }
.grid { stroke: var(--line) }
.axis { align-self: stretch; display: flex; flex-direction: column; justify-content: space-between; text-align: right; line-height: 1; margin: 2px 0 -5px }
.ends { display: flex; justify-content: space-between; grid-column: 2 }
#cursor { position: absolute; inset: 0 0 22px calc(var(--label) + 10px); cursor: pointer }
#cursor svg { height: 100%; fill: var(--ink); fill-opacity: .12; stroke: var(--ink); stroke-opacity: .5 }
#cursor rect { vector-effect: non-scaling-stroke }
#readout { position: sticky; top: 0; z-index: 1; min-height: 2em; margin: 0; padding: 3px 0; background: var(--card) }
.call { border-top: 1px solid var(--line) }
.call > summary, .columns { display: grid; grid-template-columns: 10px 44px 64px 84px minmax(0, 1fr) minmax(0, 4fr) 84px 64px 130px; gap: 14px; padding: 5px 0 }
.call > summary:hover { background: var(--page) }
.call > summary::before { content: "▸"; color: var(--soft) }
.call[open] > summary::before { content: "▾" }
.call > div { padding: 2px 0 14px 24px }
.call table { width: auto; min-width: 50% }
#calls:has(#troubled:checked) .quiet { display: none }
@media (max-width: 760px) {
  .call > summary { display: flex; flex-wrap: wrap; gap: 0 10px }
  .columns { display: none }
  main { --label: 84px }
  .plot > span { font-size: 12.5px; line-height: 1.2 }
  .ends { grid-column: 1 / -1; font-size: 11px }
  .rule { grid-template-columns: minmax(0, 1fr) }
  .rule > span { text-align: left }
  #find { float: none; display: block; margin-top: 4px }
  #readout { min-height: 5em }
  .call > div { padding-left: 0 }
  .call table { min-width: 0 }
}
`

/** Moves the chart's cursor, finds rules, and fills in a call's trace from the one table that all calls share. */
export const SCRIPT = `
const byId = (id) => document.getElementById(id)
const calls = []
for (const call of document.querySelectorAll(".call")) calls[call.dataset.at] = call
const total = calls.length
const cursor = byId("cursor")
let at = 0

function fillTrace(call) {
  const slot = call.querySelector("[data-trace]")
  if (!slot || slot.firstChild) return
  const trace = Number(slot.dataset.trace)
  const table = byId("traces").content.querySelector("table")
  const isIn = (row) => row.dataset.in.split(" ").some((run) => {
    const [from, to] = run.split("-").map(Number)
    return from <= trace && trace <= to
  })
  const own = slot.appendChild(table.cloneNode())
  own.append(table.tHead.cloneNode(true))
  own.createTBody().append(...[...table.tBodies[0].rows].filter(isIn).map((row) => row.cloneNode(true)))
}

/** Opens a call or a rule's story, and whatever it is folded into. */
function reveal(target) {
  if (!target?.matches(".call, .rule")) return
  if (target.matches(".quiet")) byId("troubled").checked = false
  const own = target.querySelector(".story") ?? target
  for (let fold = own.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true
  target.hidden = false
  fillTrace(target)
  own.querySelector("summary")?.focus()
  target.scrollIntoView()
}

/** Opens a call by changing the address, so that Back returns to where the reader was. */
function goTo(call) {
  location.hash = call.id
  reveal(call)
}

function callUnder({ clientX }, element) {
  const { left, width } = element.getBoundingClientRect()
  return Math.max(0, Math.min(total - 1, Math.floor(((clientX - left) / width) * total)))
}

function backToChart(call) {
  point(call.dataset.at)
  location.hash = "cursor"
  cursor.focus()
}

document.addEventListener("toggle", ({ target }) => target.matches(".call") && fillTrace(target), true)
document.addEventListener("click", (event) => {
  const [link, lane] = [event.target.closest("a[href^='#']"), event.target.closest("#rules svg")]
  if (lane) goTo(calls[callUnder(event, lane)])
  else if (link?.hash === "#cursor") backToChart(link.closest(".call"))
  else if (link) reveal(byId(link.hash.slice(1)))
})
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest(".call")) backToChart(target.closest(".call"))
})
addEventListener("hashchange", () => reveal(byId(location.hash.slice(1))))
reveal(byId(location.hash.slice(1)))

byId("find")?.addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(" ").filter(Boolean)
  for (const each of document.querySelectorAll("[data-find]")) {
    each.hidden = !words.every((word) => each.dataset.find.toLowerCase().includes(word))
  }
  for (const more of document.querySelectorAll(".more")) more.open = words.length > 0
})

function point(to) {
  at = Math.max(0, Math.min(total - 1, to))
  const [, time, purpose, agent, model, verdict, tokens, marks] = [...calls[at].firstElementChild.children].map((cell) => cell.textContent)
  const name = calls[at].dataset.name.replace(/^call/, "Call")
  const words = [name, time, purpose, agent + " on " + model, verdict, tokens && tokens + " tokens", marks]
  byId("readout").textContent = words.filter(Boolean).join(" · ")
  cursor.setAttribute("aria-valuenow", at + 1)
  cursor.setAttribute("aria-valuetext", byId("readout").textContent)
  cursor.querySelector("rect").setAttribute("x", at)
}
if (cursor) {
  cursor.addEventListener("mousemove", (event) => point(callUnder(event, cursor)))
  cursor.addEventListener("focus", () => point(at))
  cursor.addEventListener("click", (event) => goTo(calls[callUnder(event, cursor)]))
  cursor.addEventListener("keydown", (event) => {
    const leap = Math.ceil(total / 10)
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -leap, PageDown: leap, Home: -total, End: total }[event.key]
    if (step) point(at + step)
    else if (event.key === "Enter") goTo(calls[at])
    else return
    event.preventDefault()
  })
}
`
