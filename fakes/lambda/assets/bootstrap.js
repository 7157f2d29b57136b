// mishap's Node runtime for Lambda: loads the handler and speaks the Runtime API for it.
"use strict";
((require) => {
  const fs = require("node:fs");
  const http = require("node:http");
  const path = require("node:path");
  const { pathToFileURL } = require("node:url");

  const { env } = process;
  const api = `http://${env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/`;
  const agent = new http.Agent({ keepAlive: true });
  let errorRoute = "init/error";

  function call(route, body) {
    return new Promise((resolve) => {
      const method = body === undefined ? "GET" : "POST";
      const request = http.request(api + route, { method, agent }, (reply) => {
        const chunks = [];
        reply.on("data", (chunk) => chunks.push(chunk));
        reply.on("end", () => resolve([reply.headers, Buffer.concat(chunks).toString()]));
      });
      request.on("error", (error) => {
        console.error(`the Runtime API did not answer ${route}: ${error.message}`);
        process.exit(1);
      });
      request.end(body);
    });
  }

  function report(error) {
    console.error("ERROR", error);
    const description = {
      errorType: error?.name ?? typeof error,
      errorMessage: String(error?.message ?? error),
      stackTrace: String(error?.stack ?? "").split("\n"),
    };
    return call(errorRoute, JSON.stringify(description));
  }

  // "src/app.jobs.run" is the export jobs.run of src/app.js, .mjs or .cjs.
  async function load(name) {
    const [stem, ...keys] = path.basename(name).split(".");
    const base = path.resolve(env.LAMBDA_TASK_ROOT, path.dirname(name), stem);
    const file = [".js", ".mjs", ".cjs"].map((end) => base + end).find(fs.existsSync);
    if (!file) throw new Error(`Cannot find module ${base}.js, .mjs or .cjs`);

    const namespace = await import(pathToFileURL(file));
    const exported = require.cache[fs.realpathSync(file)]?.exports ?? namespace;
    const handler = keys.reduce((owner, key) => owner?.[key], exported);
    if (typeof handler !== "function") throw new Error(`${name} is undefined or not exported`);
    return handler;
  }

  function contextFor(headers) {
    const deadline = Number(headers["lambda-runtime-deadline-ms"]);
    return {
      awsRequestId: headers["lambda-runtime-aws-request-id"],
      invokedFunctionArn: headers["lambda-runtime-invoked-function-arn"],
      functionName: env.AWS_LAMBDA_FUNCTION_NAME,
      functionVersion: env.AWS_LAMBDA_FUNCTION_VERSION,
      memoryLimitInMB: env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
      logGroupName: env.AWS_LAMBDA_LOG_GROUP_NAME,
      logStreamName: env.AWS_LAMBDA_LOG_STREAM_NAME,
      callbackWaitsForEmptyEventLoop: true,
      getRemainingTimeInMillis: () => deadline - Date.now(),
    };
  }

  // As on Lambda, a promise ends the invocation at once, a callback's result waits for the event
  // loop to empty, and what a plain function returns is ignored.
  function run(handler, event, context) {
    let onEmptyLoop;
    return new Promise((resolve, reject) => {
      let calledBack;
      const done = (error, result) => (error == null ? resolve(result) : reject(error));
      const callback = (error, result) => {
        if (calledBack) return;
        calledBack = { result };
        if (error != null || !context.callbackWaitsForEmptyEventLoop) done(error, result);
      };
      Object.assign(context, { done, succeed: resolve, fail: reject });

      const returned = handler(event, context, callback);
      const isPromise = typeof returned?.then === "function";
      if (isPromise) returned.then(resolve, reject);
      onEmptyLoop = () => {
        if (calledBack || !isPromise) resolve(calledBack?.result);
        else reject(new Error("the handler's promise never settled (Runtime.NodeJsExit)"));
      };
      process.once("beforeExit", onEmptyLoop);
    }).finally(() => onEmptyLoop && process.off("beforeExit", onEmptyLoop));
  }

  async function invoke(handler) {
    const [headers, event] = await call("invocation/next");
    const context = contextFor(headers);
    const route = `invocation/${context.awsRequestId}/`;
    errorRoute = route + "error";
    env._X_AMZN_TRACE_ID = headers["lambda-runtime-trace-id"];
    await run(handler, JSON.parse(event), context)
      .then((result) => JSON.stringify(result) ?? "null")
      .then((body) => call(route + "response", body), report);
  }

  // `node -e` makes globals of these. A handler that leans on one would fail on Lambda.
  function removeEvalGlobals() {
    const leaked = ["require", "exports", "__filename", "__dirname"];
    for (const name of [...leaked, ...require("node:module").builtinModules]) {
      if (!["console", "crypto", "process"].includes(name)) delete globalThis[name];
    }
    process.execArgv = [];
  }

  async function main() {
    removeEvalGlobals();
    const handler = await load(env._HANDLER);
    for (;;) await invoke(handler);
  }

  const crash = (error) => report(error).then(() => process.exit(1));
  process.on("uncaughtException", crash);
  process.on("unhandledRejection", crash);

  // An orderly exit lets NODE_V8_COVERAGE save its data.
  process.on("SIGTERM", () => process.listenerCount("SIGTERM") === 1 && process.exit(0));

  // Later, because node sets `module` again when this script ends.
  setImmediate(() => main().catch(crash));
})(require);
