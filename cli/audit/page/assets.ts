export const STYLE = `
.plot { display: grid; grid-template-columns: 130px minmax(0, 1fr); gap: 3px 10px; align-items: center; position: relative }
.plot > span { text-align: right; white-space: nowrap; overflow: hidden; text-overflow: ellipsis }
.plot svg { display: block; width: 100%; height: 16px; fill: var(--tone) }
.plot path { fill: var(--tone); vector-effect: non-scaling-stroke }
.plot .lane { background: linear-gradient(var(--line), var(--line)) center / 100% 1px no-repeat; overflow: visible }
.plot .lane :is(.fail, .unproven, .break) { stroke: var(--tone); stroke-width: 1.5 }
.break { --tone: var(--ink) }
.plot .chart { height: 220px; margin-top: 8px; border-bottom: 1px solid var(--line) }
.plot .rule { stroke: var(--line) }
.axis { align-self: stretch; display: flex; flex-direction: column; justify-content: space-between; text-align: right; line-height: 1; margin: 2px 0 -5px }
.ends { display: flex; justify-content: space-between; grid-column: 2 }
#cursor { position: absolute; inset: 0 0 22px 140px; cursor: pointer }
#cursor svg { height: 100%; fill: var(--ink); fill-opacity: .12; stroke: var(--ink); stroke-opacity: .5 }
#cursor rect { vector-effect: non-scaling-stroke }
#readout { min-height: 1.5em; margin: 8px 0 0 }
.call { border-top: 1px solid var(--line) }
.call > summary, .columns { display: grid; grid-template-columns: 10px 44px 74px 90px 1fr 1.4fr 90px 70px 50px; gap: 14px; padding: 5px 0 }
.call > summary { cursor: pointer }
.call > summary:hover { background: var(--page) }
.call > summary::before { content: "▸"; color: var(--soft) }
.call[open] > summary::before { content: "▾" }
.call > div { padding: 2px 0 14px 24px }
.call table { width: auto; min-width: 50% }
#calls h2 label { float: right; font-weight: 400; font-size: 13px }
#calls:has(#troubled:checked) .quiet { display: none }
@media (max-width: 760px) {
  .call > summary { display: flex; flex-wrap: wrap; gap: 0 10px }
  .columns { display: none }
  .plot { grid-template-columns: 60px minmax(0, 1fr) }
  #cursor { left: 70px }
}
`

/** Moves the chart's cursor, and fills in a call's trace from the one table that all calls share. */
export const SCRIPT = `
const byId = (id) => document.getElementById(id)
const total = document.querySelectorAll(".call").length

function fillTrace(call) {
  const slot = call.querySelector("[data-trace]")
  if (!slot || slot.firstChild) return
  const trace = Number(slot.dataset.trace)
  const table = byId("traces").content.querySelector("table")
  const isIn = (row) => row.dataset.in.split(" ").some((run) => {
    const [from, to] = run.split("-").map(Number)
    return from <= trace && trace <= to
  })
  slot.append(table.cloneNode())
  const rows = [...table.tBodies[0].rows].filter(isIn).map((row) => row.cloneNode(true))
  slot.firstChild.append(table.tHead.cloneNode(true), ...rows)
}

function reveal(call) {
  if (!call?.matches(".call")) return
  if (call.matches(".quiet")) byId("troubled").checked = false
  call.open = true
  fillTrace(call)
  call.firstElementChild.focus()
  call.scrollIntoView()
}

document.addEventListener("toggle", ({ target }) => target.matches(".call") && fillTrace(target), true)
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#call-']")
  if (!link) return
  event.preventDefault()
  reveal(byId(link.hash.slice(1)))
})
reveal(byId(location.hash.slice(1)))

const cursor = byId("cursor")
let at = 0
function point(to) {
  at = Math.max(0, Math.min(total - 1, Math.floor(to)))
  const cells = [...byId("call-" + at).firstElementChild.children].map((cell) => cell.textContent)
  const [number, time, purpose, agent, model, verdict, tokens, cache] = cells
  const words = ["Call " + number, time, purpose, agent + " on " + model, verdict, tokens && tokens + " tokens", cache && "cache break"]
  byId("readout").textContent = words.filter(Boolean).join(" · ")
  cursor.setAttribute("aria-valuenow", at + 1)
  cursor.setAttribute("aria-valuetext", byId("readout").textContent)
  cursor.querySelector("rect").setAttribute("x", at)
}
if (cursor) {
  const follow = ({ clientX }) => {
    const { left, width } = cursor.getBoundingClientRect()
    point(((clientX - left) / width) * total)
  }
  cursor.addEventListener("mousemove", follow)
  cursor.addEventListener("focus", () => point(at))
  cursor.addEventListener("click", (event) => {
    follow(event)
    reveal(byId("call-" + at))
  })
  cursor.addEventListener("keydown", (event) => {
    const leap = Math.ceil(total / 10)
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -leap, PageDown: leap, Home: -total, End: total }[event.key]
    if (step) point(at + step)
    else if (event.key === "Enter") reveal(byId("call-" + at))
    else return
    event.preventDefault()
  })
}
`
