// Takes orders from SQS, charges each one and records it in MySQL, once however often it comes.
import { setTimeout as sleep } from "node:timers/promises";
import { ChangeMessageVisibilityCommand, SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import mysql from "mysql2/promise";
import { Consumer } from "sqs-consumer";

const { DATABASE_URL, DLQ_URL, PAYMENT_URL, QUEUE_URL } = process.env;
const MAX_RETRIES = 4;
const CONFLICTS = ["ER_LOCK_DEADLOCK", "ER_LOCK_WAIT_TIMEOUT"];

// By default the SDK waits for ever for a reply.
const sqs = new SQSClient({
  requestHandler: { requestTimeout: 30_000, throwOnRequestTimeout: true },
});
const pool = mysql.createPool(DATABASE_URL);

// Trying again will not help.
class Rejected extends Error {}

function parse(body) {
  try {
    const order = JSON.parse(body);
    if (typeof order.id === "string" && Number.isInteger(order.amount)) return order;
  } catch {}
  throw new Rejected("not an order");
}

async function charge({ id, amount }) {
  const reply = await fetch(`${PAYMENT_URL}/charges`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Idempotency-Key": id },
    body: JSON.stringify({ order: id, amount }),
    signal: AbortSignal.timeout(5000),
  });
  await reply.arrayBuffer();
  if (reply.status >= 500 || reply.status === 429) throw new Error(`status ${reply.status}`);
  if (!reply.ok) throw new Rejected(`status ${reply.status}`);
}

async function transaction({ id, amount }) {
  const db = await pool.getConnection();
  // Longer than the server's 50 s lock wait.
  const query = (sql, values) => db.query({ sql, values, timeout: 60_000 });
  try {
    await query("BEGIN");
    await query("INSERT INTO orders (id, amount) VALUES (?, ?)", [id, amount]);
    await query("UPDATE totals SET amount = amount + ? WHERE id = 1", [amount]);
    await query("COMMIT");
    db.release();
  } catch (error) {
    // Closing rolls back, and is right too for a connection that hangs or has become read-only.
    db.destroy();
    throw error;
  }
}

// A conflict repeats the whole transaction. The last wait is a cool-off before giving up.
async function record(order) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await transaction(order);
    } catch (error) {
      if (error.code === "ER_DUP_ENTRY") return; // An earlier delivery recorded it.
      if (!CONFLICTS.includes(error.code)) throw error;
      await sleep(100 * 2 ** attempt);
      if (attempt === 2) throw error;
    }
  }
}

function deadLetter(body, cause) {
  console.error(`giving up on ${body}: ${cause.message}`);
  return sqs.send(new SendMessageCommand({ QueueUrl: DLQ_URL, MessageBody: body }));
}

function requeue(order, retries) {
  return sqs.send(
    new SendMessageCommand({
      QueueUrl: QUEUE_URL,
      MessageBody: JSON.stringify({ ...order, retry_count: retries + 1 }),
      DelaySeconds: Math.min(120 * 2 ** retries, 900),
    }),
  );
}

function coolDown({ ReceiptHandle }) {
  const change = { QueueUrl: QUEUE_URL, ReceiptHandle, VisibilityTimeout: 120 };
  return sqs.send(new ChangeMessageVisibilityCommand(change));
}

// The consumer deletes the message if this returns it, and keeps it if this throws.
async function handleMessage(message) {
  let order;
  try {
    order = parse(message.Body);
    await charge(order);
  } catch (error) {
    const retries = order?.retry_count ?? 0;
    if (error instanceof Rejected || retries >= MAX_RETRIES) await deadLetter(message.Body, error);
    else await requeue(order, retries);
    return message;
  }
  try {
    await record(order);
    return message;
  } catch (error) {
    await coolDown(message);
    throw error;
  }
}

const consumer = Consumer.create({
  sqs,
  queueUrl: QUEUE_URL,
  handleMessage,
  pollingWaitTimeMs: 100, // With no pause, a receive that keeps failing is repeated in a tight loop.
  pollingCompleteWaitTimeMs: 30_000, // After SIGTERM, finish the work in hand.
});
consumer.on("error", (error) => console.warn(`SQS trouble: ${error.message}`));
consumer.on("processing_error", (error) => console.warn(error.message));
consumer.on("stopped", () => pool.end());
process.once("SIGTERM", () => consumer.stop());
consumer.start();
