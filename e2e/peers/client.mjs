// One operation by @a2a-js/sdk's client. It prints a line of JSON for each thing seen.
//   TOKEN=... node client.mjs URL BINDING OPERATION TASK TEXT
import { SendMessageRequest, TaskPushNotificationConfig, taskStateToJSON } from '@a2a-js/sdk';
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';

const [url, binding, operation, id, text] = process.argv.slice(2);
const transport = binding === 'JSONRPC' ? new JsonRpcTransportFactory() : new RestTransportFactory();
const client = await new ClientFactory({ transports: [transport] }).createFromUrl(`${url}/`);
const options = { serviceParameters: { Authorization: `Bearer ${process.env.TOKEN}` } };

const print = (sight) => console.log(JSON.stringify(sight));
const show = (value) => print({
  task: value.id ?? value.taskId,
  state: value.status && taskStateToJSON(value.status.state),
  text: (value.artifact ?? value.artifacts?.at(-1))?.parts[0].content.value,
});
const showAll = async (events) => {
  for await (const event of events) show(event.payload.value);
};
const request = (returnImmediately) => SendMessageRequest.fromJSON({
  message: { messageId: crypto.randomUUID(), role: 'ROLE_USER', taskId: id, parts: [{ text }] },
  configuration: { returnImmediately },
});

const operations = {
  send: async () => show(await client.sendMessage(request(false), options)),
  start: async () => show(await client.sendMessage(request(true), options)),
  stream: () => showAll(client.sendMessageStream(request(false), options)),
  get: async () => show(await client.getTask({ id }, options)),
  cancel: async () => show(await client.cancelTask({ id }, options)),
  subscribe: () => showAll(client.resubscribeTask({ id }, options)),
  list: async () => (await client.listTasks({ status: 0 }, options)).tasks.forEach(show),
  async push() {
    const config = { taskId: id, id: 'p' };
    await client.createTaskPushNotificationConfig(TaskPushNotificationConfig.fromJSON({ ...config, url: text }), options);
    const count = async () => (await client.listTaskPushNotificationConfig({ taskId: id }, options)).configs.length;
    const [got, before] = [await client.getTaskPushNotificationConfig(config, options), await count()];
    await client.deleteTaskPushNotificationConfig(config, options);
    print({ text: `${got.url} ${before} ${await count()}` });
  },
};
try {
  await operations[operation]();
} catch (error) {
  print({ err: /TaskNotFound|Code: -32001/.test(`${error.name} ${error.message}`) ? 'not found' : String(error) });
}
