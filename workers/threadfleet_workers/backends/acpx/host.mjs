// Relays between a worker and `acpx/runtime` in JSON lines. It decides nothing.
//
// In:  {id, agent, op, ...arguments}
// Out: {id, result | error}, {agent, method, params}, {agent, ask, permission | question},
//      {agent, withdrawn}, {agent, exit}
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

// A platform may signal every process at once. The worker needs us until it has handed over.
process.on("SIGTERM", () => {});
process.on("SIGINT", () => {});
// The worker has gone. Our process group holds its agents, and all that stayed with them.
const endAll = () => process.kill(-process.pid, "SIGKILL");
process.stdout.on("error", endAll);
// An agent that outruns the worker must wait for it, or its output would pile up in our memory.
process.stdout._handle.setBlocking(true);
// acpx would copy each line that it cannot parse to the worker's log, whatever it holds.
const complain = console.error;
console.error = (what) => complain(String(what?.stack ?? what).slice(0, 2000));
// One session's stray rejection must not end all the others.
process.on("unhandledRejection", (error) => console.error(error));

const entry = createRequire(join(process.argv[2], "package.json")).resolve("acpx/runtime");
const { createAcpRuntime, createAgentRegistry } = await import(pathToFileURL(entry));

// One write for all that one read has brought.
let unsent = "";
function send(message) {
  if (!unsent) process.nextTick(flush);
  unsent += `${JSON.stringify(message)}\n`;
}
function flush() {
  process.stdout.write(unsent);
  unsent = "";
}

// The only updates that acpx needs to see. The rest would just grow its record of the session.
const RECORDED = new Set(["config_option_update", "current_mode_update"]);

const LAST_WORDS_MS = 100;

const OPENERS = ["session/new", "session/resume", "session/load"];

// Each entry of `_meta` belongs to one agent's maker, and acpx may have written to it too.
const merged = (theirs, ours) => ({
  ...theirs,
  ...Object.fromEntries(Object.entries(ours).map(([key, it]) => [key, { ...theirs?.[key], ...it }])),
});

// acpx would keep the last 200 prompts, images and all, and copy them three times in each turn.
function emptied(record) {
  record.messages.length = 0;
  for (const id in record.request_token_usage) delete record.request_token_usage[id];
  return record;
}

class Agent {
  replies = new Map(); // the agent's own last reply to each method
  answers = new Map();
  asked = 0;

  constructor(name) {
    this.name = name;
  }

  async open({ command, cwd, env, resume, mcpServers, meta }) {
    this.meta = meta;
    let record;
    this.runtime = createAcpRuntime({
      cwd,
      mcpServers,
      agentProcessEnv: env,
      agentRegistry: createAgentRegistry({ overrides: { agent: command } }),
      sessionStore: { load: async () => record, save: async (it) => void (record = emptied(it)) },
      permissionMode: "deny-all", // reached only if our own handler fails
      fs: false,
      terminal: false,
      onPermissionRequest: ({ raw }, { signal }) =>
        this.ask({ permission: raw }, signal, { outcome: "cancel" }),
      elicitationModes: ["form"],
      // These also see the version probes that acpx runs while it opens some agents.
      processLifecycle: {
        onBeforeSpawn: () => {
          // acpx would restart a dead agent by itself, without the worker's options.
          if (this.handle) throw new Error("the agent has exited");
          if (!agents.has(this.name)) throw new Error("the agent was closed while it opened");
        },
        onExit: ({ exitCode, signal }) => {
          if (this.handle) send({ agent: this.name, exit: signal ?? exitCode });
        },
      },
    });
    const manager = await this.runtime.getManager();
    const createClient = manager.createClient.bind(manager);
    manager.createClient = (options) => this.tap(createClient(options));
    this.handle = await this.runtime.ensureSession({
      sessionKey: this.name,
      agent: "agent",
      mode: "persistent",
      resumeSessionId: resume ?? undefined,
    });
    const reply = OPENERS.map((method) => this.replies.get(method));
    const can = this.replies.get("initialize").result.agentCapabilities;
    return { record: this.handle.acpxRecordId, can, reply: reply.find(Boolean).result ?? {} };
  }

  // The runtime's own events leave out what marks a failed Codex turn, and all that is said
  // between turns. So we read the frames, and then need not wait a second for late ones.
  tap(client) {
    const methods = new Map();
    const onAcpMessage = (direction, message) => {
      if (direction === "outbound") {
        if (message.method && "id" in message) methods.set(message.id, message.method);
        // acpx has no option for this, and sends the frame after we have seen it.
        if (OPENERS.includes(message.method)) {
          message.params._meta = merged(message.params._meta, this.meta);
          const { mcpCapabilities } = client.initializeResult.agentCapabilities ?? {};
          const isUsable = ({ type }) => !type || mcpCapabilities?.[type];
          message.params.mcpServers = message.params.mcpServers.filter(isUsable);
        }
      } else if (message.method && !("id" in message)) {
        const { method, params } = message;
        send({ agent: this.name, method, params });
        // Under another name, acpx skips it without parsing. It watches a replay to see it end.
        const isNeeded = !this.handle || RECORDED.has(params?.update?.sessionUpdate);
        if (method === "session/update" && !isNeeded) message.method = "_relayed";
      } else if (!message.method) {
        this.replies.set(methods.get(message.id), message);
        methods.delete(message.id);
        this.lastError = message.error;
      }
    };
    const setEventHandlers = client.setEventHandlers.bind(client);
    client.setEventHandlers = (handlers) =>
      setEventHandlers({
        ...handlers,
        onAcpMessage,
        onSessionUpdate(notification) {
          if (RECORDED.has(notification.update.sessionUpdate)) {
            handlers.onSessionUpdate?.(notification);
          }
        },
      });
    // acpx splits this anew for each line of output, to read the program's name. It runs the argv.
    client.options.agentCommand = JSON.stringify(basename(client.options.agentArgv[0]));
    client.waitForSessionUpdatesIdle = async () => {};
    // acpx starts another Node for each look at an agent's children. The worker ends them anyway.
    client.agentDescendants = { set() {}, get() {} };
    // An agent's exit can be seen before its last words. acpx would stop listening at once.
    client.clearEventHandlers = () => client.setEventHandlers({});
    const cleanUp = client.cleanupAgentProcess.bind(client);
    client.cleanupAgentProcess = async (child) => {
      if (child.exitCode !== null || child.signalCode) await sleep(LAST_WORDS_MS);
      return cleanUp(child);
    };
    return client;
  }

  ask(what, signal, ifWithdrawn) {
    const ask = ++this.asked;
    send({ agent: this.name, ask, ...what });
    const withdraw = () => {
      if (this.answers.has(ask)) send({ agent: this.name, withdrawn: ask });
      this.answer({ ask, reply: ifWithdrawn });
    };
    signal.addEventListener("abort", withdraw);
    const answered = new Promise((resolve) => this.answers.set(ask, resolve));
    return answered.finally(() => signal.removeEventListener("abort", withdraw));
  }

  answer({ ask, reply }) {
    this.answers.get(ask)?.(reply);
    this.answers.delete(ask);
  }

  async request({ method, params }) {
    this.replies.delete(method);
    this.lastError = undefined;
    const { runtime, handle } = this;
    if (method === "session/prompt") await this.prompt(params.prompt);
    else if (method === "session/set_mode") await runtime.setMode({ handle, mode: params.modeId });
    else if (method === "session/set_model") await runtime.setModel({ handle, model: params.modelId });
    else await runtime.setConfigOption({ handle, key: params.configId, value: params.value });
    // With no reply, acpx was told to cancel before it had sent the prompt.
    return this.replies.get(method)?.result ?? { stopReason: "cancelled" };
  }

  async prompt(blocks) {
    const of = (type) => blocks.filter((block) => block.type === type);
    this.turn = this.runtime.startTurn({
      handle: this.handle,
      mode: "prompt",
      requestId: crypto.randomUUID(),
      onElicitation: (question, { signal }) => this.ask({ question }, signal, { action: "cancel" }),
      text: of("text").map(({ text }) => text).join("\n\n"),
      attachments: of("image").map(({ mimeType, data }) => ({ mediaType: mimeType, data })),
    });
    await this.turn.closeStream();
    const { error } = await this.turn.result;
    if (error && !this.lastError) await sleep(LAST_WORDS_MS);
    if (error) throw new Error(error.message);
  }

  async cancel() {
    await this.turn?.cancel();
  }

  async close() {
    agents.delete(this.name);
    await this.runtime?.shutdown();
  }
}

const agents = new Map();

async function serve({ id, agent: name, op, ...args }) {
  if (op === "open") agents.set(name, new Agent(name));
  const agent = agents.get(name);
  try {
    send({ id, result: (await agent?.[op](args)) ?? {} });
  } catch (error) {
    send({ id, error: { message: String(error?.message ?? error), acp: agent.lastError } });
  }
}

createInterface({ input: process.stdin })
  .on("line", (line) => serve(JSON.parse(line)))
  .on("close", endAll);
