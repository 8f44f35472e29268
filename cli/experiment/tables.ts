import type { Violation } from "../../compiler/types.ts"
import type { ArmReport, ExperimentReport } from "../../experiment/report.ts"
import { CONTROL } from "../../experiment/schema.ts"
import { type Difference, FEWEST_PAIRS } from "../../experiment/statistics.ts"
import { listFew } from "../../workspace/lists.ts"
import { count } from "../terminal.ts"

type Row = (string | number)[]

/** One of the questions, answered for each arm. The terminal and the page show the same. */
export interface ReportSection {
  title: string
  question: string
  head: string[]
  rows: Row[]
  /** How to read its intervals. */
  note?: string
}

const NOTHING = "-"
const share = (value: number | null | undefined): string => value?.toFixed(2) ?? NOTHING
const signed = (value: number): string =>
  Math.abs(value) < 0.005 ? " 0.00" : `${value > 0 ? "+" : ""}${value.toFixed(2)}`

export const interval = ({ low, high }: Difference): string => `${signed(low)} to ${signed(high)}`

export const findingOf = ({ finding, pairs }: Difference): string =>
  pairs < FEWEST_PAIRS ? `${finding}: under ${FEWEST_PAIRS} pairs` : finding

export const INTERVALS = `An interval holds the true difference in 95 of 100 experiments. A finding needs one that leaves out zero, and at least ${FEWEST_PAIRS} pairs of runs.`

const compared = (difference: Difference | null | undefined): Row =>
  difference
    ? [signed(difference.mean), interval(difference), difference.pairs, findingOf(difference)]
    : ["", "", "", ""]

const FAULTS: Partial<Record<Violation["kind"], string>> = {
  unknown_id: "rules from elsewhere",
  gated: "gated rules",
  missing_content: "lacks a required rule",
  missing_required_id: "lacks a required rule",
}

function faultsOf({ legality }: ArmReport): string {
  return [...new Set(legality.violations.map(({ kind }) => FAULTS[kind] ?? kind.replaceAll("_", " ")))].join(", ")
}

export function headline({ suite, host, runs, planned, resumed, seed }: ExperimentReport): string {
  const valid = runs.filter(({ observed }) => observed).length
  const earlier = resumed > 0 ? ` (${resumed} from before an interruption)` : ""
  return `Suite ${suite} on OpenCode ${host.version}, seed ${seed}: ${valid} of ${count(planned, "run")} valid${earlier}.`
}

/** Without a valid run there is no table of behaviour or score. */
export function sections({ arms, baseline }: ExperimentReport): ReportSection[] {
  const section = (title: string, question: string, head: string[], row: (arm: ArmReport) => Row) => ({
    title,
    question,
    head: ["Arm", ...head],
    note: head.includes("Finding") ? INTERVALS : undefined,
    rows: arms.map((arm) => [arm.name, ...row(arm)]),
  })
  const comparison = ["95% interval", "Pairs", "Finding"]
  const all = [
    section("Legality", "May each task be sent this bundle?", ["Legal tasks", "Why not"], (arm) => [
      `${arm.legality.legal} of ${arm.legality.tasks}`,
      faultsOf(arm),
    ]),
    section(
      "Delivery",
      "Did it arrive, and what did the wire hold? Tokens are a run's mean, estimated with o200k.",
      ["Runs", "Valid", "Leakage", "Recall", "Tokens"],
      (arm) => [arm.runs, arm.valid, share(arm.leakage), share(arm.recall), arm.tokens ?? NOTHING],
    ),
    section(
      "Behaviour",
      `How often did a run act otherwise than its partner in ${baseline}?`,
      ["Changed", `Beyond ${CONTROL}`, ...comparison],
      ({ behaviour }) => [share(behaviour?.changed), ...compared(behaviour?.difference)],
    ),
    section(
      "Score",
      `What share of the checks passed, and how far is that from ${baseline}?`,
      ["Score", "Difference", ...comparison],
      (arm) => [share(arm.score), ...compared(arm.difference)],
    ),
  ]
  return arms.some(({ valid }) => valid > 0) ? [...all, ...checkSections(arms, baseline)] : all.slice(0, 2)
}

const outOf = ({ passed, runs }: { passed: number; runs: number }): string => `${passed} of ${runs}`

function checkSections(arms: readonly ArmReport[], baseline: string): ReportSection[] {
  const checks = (arms[0]?.checks ?? []).map(({ name }, at) => ({
    name,
    byArm: arms.flatMap((arm) => arm.checks[at] ?? []),
  }))
  const byTask = checks.flatMap(({ name, byArm }) =>
    (byArm[0]?.tasks ?? []).map(({ task }, at) => [
      task,
      name,
      ...byArm.flatMap(({ tasks }) => tasks.slice(at, at + 1).map(outOf)),
    ]),
  )
  return [
    {
      title: "Checks",
      question: `How often did each pass, and how far is that from ${baseline}?`,
      head: ["Check", "Arm", "Passed", "Difference", "96% interval", "Pairs", "Finding"],
      note: `A finding needs an interval that leaves out zero, and at least ${FEWEST_PAIRS} pairs. These are 96% intervals, since at 95% the method for pass or fail finds a difference that is not there more than 5 times in 100.`,
      rows: checks.flatMap(({ name, byArm }) =>
        byArm.map((own, at) => [name, arms[at]?.name ?? "", outOf(own), ...compared(own.difference)]),
      ),
    },
    {
      title: "Tasks",
      question: "How often did each check pass in each task?",
      head: ["Task", "Check", ...arms.map(({ name }) => name)],
      rows: byTask,
    },
  ]
}

/** What the tables cannot hold. It names rules, and quotes no conversation. */
export function remarks({ arms, notes, power }: ExperimentReport): string[] {
  const ofArm = ({ name, missed, stopped }: ArmReport): string[] => [
    ...(missed.length > 0 && name !== CONTROL ? [`${name} lacked ${listFew(missed, 3)}.`] : []),
    ...(stopped > 0 ? [`${name} reached a cap in ${count(stopped, "run")}, scored as far as it got.`] : []),
  ]
  return [...arms.flatMap(ofArm), ...notes, power]
}

/** The invalid runs, by their reason. */
export function invalidRuns({ runs }: ExperimentReport): { reason: string; runs: string[]; error: string | null }[] {
  return [...new Set(runs.flatMap(({ invalid }) => invalid ?? []))].map((reason) => {
    const same = runs.filter(({ invalid }) => invalid === reason)
    const error = same.find((run) => run.error)?.error ?? null
    return { reason, runs: same.map(({ arm, task, repeat }) => `${arm} / ${task} / ${repeat + 1}`).sort(), error }
  })
}
