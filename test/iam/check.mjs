// A second opinion on IAM: node check.mjs TOOLS DECISIONS
//
// TOOLS is the npm prefix that holds @cloud-copilot/iam-simulate, an evaluator that others wrote, and iam-data, AWS's
// service authorization reference. DECISIONS is a folder that test/rig has filled with the simulator's decisions.
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";

const [tools, folder] = process.argv.slice(2);
const load = createRequire(join(resolve(tools), "/"));
const evaluator = load("@cloud-copilot/iam-simulate");
const reference = load("@cloud-copilot/iam-data");

const account = "123456789012";
const list = (value) => [value ?? []].flat();
const problems = new Set();

const decisions = readdirSync(folder)
  .flatMap((file) => readFileSync(join(folder, file), "utf8").split("\n").filter(Boolean))
  .map((line) => JSON.parse(line));

// The evaluator would find no resource type for these. The reference has only Classic balancers for ELB's tags,
// and no SSM document without an account, as AWS's own are.
const missingFromReference = ({ Action, Resource }) =>
  ["elasticloadbalancing:AddTags", "elasticloadbalancing:RemoveTags"].includes(Action) || Resource.includes("::document/");

async function contextOf(decision) {
  const context = {};
  for (const [key, values] of Object.entries(decision.Keys)) {
    if (values?.length) {
      const isList = key === "aws:tagkeys" || (await reference.findConditionKey(key))?.type.startsWith("ArrayOf");
      context[key] = isList || values.length > 1 ? values : values[0];
    }
  }
  return context;
}

async function allows(decision, policies) {
  const owner = decision.Resource.split(":")[4];
  const simulation = {
    request: {
      principal: `arn:aws:iam::${account}:role/caller`,
      action: decision.Action,
      resource: { resource: decision.Resource, accountId: /^\d{12}$/.test(owner) ? owner : account },
      contextVariables: await contextOf(decision),
    },
    identityPolicies: policies.map((policy, i) => ({ name: `policy${i}`, policy })),
    serviceControlPolicies: [],
    resourceControlPolicies: [],
  };
  if (decision.Action === "sts:AssumeRole") {
    // The simulator's roles trust the whole account, as the manual's does.
    const trust = { Effect: "Allow", Action: "sts:AssumeRole", Principal: { AWS: `arn:aws:iam::${account}:root` } };
    simulation.resourcePolicy = { Version: "2012-10-17", Statement: [trust] };
  }
  if (missingFromReference(decision)) {
    return evaluator.runUnsafeSimulation(simulation, {}) === "Allowed";
  }
  const result = await evaluator.runSimulation(simulation, { simulationMode: "Strict" });
  if (result.resultType === "error") {
    problems.add(`the evaluator refuses ${decision.Action} on ${decision.Resource}: ${JSON.stringify(result.errors)}`);
  }
  return result.overallResult === "Allowed";
}

// disagreements lists the decisions that come out otherwise under the evaluator, which gets the policies after an edit.
async function disagreements(some, edit = () => {}) {
  const found = [];
  for (const decision of some) {
    const policies = decision.Documents.map((text) => JSON.parse(text));
    policies.flatMap((policy) => policy.Statement).forEach(edit);
    if ((await allows(decision, policies)) !== decision.Allowed) found.push(decision);
  }
  return found;
}

async function replay() {
  const found = await disagreements(decisions);
  for (const d of found) {
    problems.add(`only the ${d.Allowed ? "simulator" : "evaluator"} allows ${d.Action} on ${d.Resource} with ${JSON.stringify(d.Keys)}`);
  }
  const actions = new Set(decisions.map((d) => d.Action)).size;
  const denied = decisions.filter((d) => !d.Allowed).length;
  console.log(`${decisions.length} requests for ${actions} actions, ${denied} of them denied: ${found.length} disagreements`);
}

// These are the boundary in docs/security.md. If the replay can't tell that one is missing, its agreement shows nothing.
const boundary = [
  "aws:ResourceTag/fairlead:deployment",
  "aws:ResourceTag/fairlead:allow",
  "aws:RequestTag/fairlead:allow",
  "elasticloadbalancing:Scheme",
  "route53:ChangeResourceRecordSetsNormalizedRecordNames",
  "sts:RoleSessionName",
];

async function dropConditions() {
  for (const key of boundary) {
    const drop = (statement) => {
      for (const [operator, keys] of Object.entries(statement.Condition ?? {})) {
        delete keys[key];
        if (Object.keys(keys).length === 0) delete statement.Condition[operator];
      }
      if (Object.keys(statement.Condition ?? {}).length === 0) delete statement.Condition;
    };
    const found = await disagreements(decisions.filter((d) => !d.Allowed), drop);
    console.log(`without ${key} on the evaluator's side: ${found.length} disagreements`);
    if (found.length === 0) problems.add(`no request shows that the condition on ${key} matters`);
  }
}

// overlaps tells whether a policy's resource pattern can name a resource of a type, given as arn:${Partition}:...
function overlaps(pattern, typeArn) {
  const [ours, theirs] = [pattern, typeArn].map((arn) => arn.split(":"));
  const [a, b] = [ours, theirs].map((arn) => arn.slice(5).join(":").split(/\*|\$\{/)[0]);
  return pattern === "*" || (ours[2] === theirs[2] && (a.startsWith(b) || b.startsWith(a)));
}

// These global keys do not depend on the action.
const everywhere = ["aws:userid", "aws:RequestedRegion", "aws:CalledVia", "aws:CalledViaLast"];

// The evaluator passes aws:ResourceTag to actions that do not take it, so the statements are also read against the reference.
async function checkAction(action, statement) {
  const [service, name] = action.split(":");
  if (!(await reference.iamServiceExists(service)) || !(await reference.iamActionExists(service, name))) {
    return problems.add(`AWS has no action ${action}`);
  }
  const details = await reference.iamActionDetails(service, name);
  const keys = [...everywhere, ...details.conditionKeys];
  let named = list(statement.Resource).includes("*");
  for (const use of details.resourceTypes) {
    const type = await reference.iamResourceTypeDetails(service, use.name);
    if (list(statement.Resource).some((pattern) => overlaps(pattern, type.arn))) {
      named = true;
      keys.push(...list(use.conditionKeys), ...list(type.conditionKeys));
    }
  }
  if (!named) problems.add(`${action} takes none of the resources ${statement.Resource}`);
  const family = (key) => key.toLowerCase().split("/")[0];
  for (const key of Object.values(statement.Condition ?? {}).flatMap(Object.keys)) {
    if (!keys.map(family).includes(family(key))) problems.add(`${action} does not take the condition key ${key}`);
  }
}

// expand lists the actions that one ending in * stands for. If there are none it stays, to be reported.
async function expand(action) {
  const [service, name] = action.split(":");
  const all = name.endsWith("*") ? await reference.iamActionsForService(service) : [];
  const matches = all.filter((other) => other.toLowerCase().startsWith(name.slice(0, -1).toLowerCase()));
  return matches.length > 0 ? matches.map((match) => `${service}:${match}`) : [action];
}

async function checkStatements() {
  const documents = new Set(decisions.flatMap((d) => d.Documents));
  const statements = new Set([...documents].flatMap((text) => JSON.parse(text).Statement).map((s) => JSON.stringify(s)));
  const actions = new Set();
  for (const statement of [...statements].map((text) => JSON.parse(text))) {
    for (const action of list(statement.Action)) {
      actions.add(action);
      for (const each of await expand(action)) await checkAction(each, statement);
    }
  }
  console.log(`${statements.size} statements with ${actions.size} actions read against AWS's reference`);
}

await replay();
await dropConditions();
await checkStatements();
problems.forEach((problem) => console.error(`FAIL: ${problem}`));
process.exitCode = problems.size > 0 ? 1 : 0;
