// A server made with @a2a-js/sdk that runs nothing. Each answer's Seen header holds
// the handler that the request reached, and its parameters. It prints its URL, and
// serves until its input closes.
import { AgentCard } from '@a2a-js/sdk';
import { UserBuilder, jsonRpcHandler } from '@a2a-js/sdk/server/express';
import express from 'express';

const card = AgentCard.fromJSON({
  name: 'Witness',
  supportedInterfaces: [{ url: 'http://localhost:9/', protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
  capabilities: { streaming: true, pushNotifications: true },
});

let response;
const flatten = (key, value) => (value?.content?.$case ? { [value.content.$case]: value.content.value } : value);
const requestHandler = new Proxy({}, {
  get: (_, handler) => (params) => {
    if (handler === 'getAgentCard') return Promise.resolve(card);
    response.set('Seen', `${handler} ${Buffer.from(JSON.stringify(params, flatten)).toString('base64')}`);
    throw new Error('seen');
  },
});

console.error = console.warn = () => {};
const app = express();
app.use((_, current, next) => { response = current; next(); });
app.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
const server = app.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.on('end', () => process.exit()).resume();
