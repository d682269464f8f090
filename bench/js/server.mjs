// The benchmark's agent, made with @a2a-js/sdk. It does what ../gopeer does.
import { randomUUID } from 'node:crypto';
import { AgentCard, TaskState } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { jsonRpcHandler } from '@a2a-js/sdk/server/express';
import express from 'express';
import { importSPKI, jwtVerify } from 'jose';

const { LISTEN, PUBLIC_KEY, ISSUER, AUDIENCE } = process.env;
const key = await importSPKI(PUBLIC_KEY, 'ES256');

const card = AgentCard.fromJSON({
  name: 'Peer', description: 'Echoes and counts', version: '1', capabilities: { streaming: true },
  supportedInterfaces: [{ url: `http://${LISTEN}/a2a`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
});

const executor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const status = (state) => ({ state, timestamp: new Date().toISOString() });
    const artifactId = randomUUID();
    const send = (parts, append, lastChunk) =>
      bus.publish(AgentEvent.artifactUpdate({ taskId, contextId, artifact: { artifactId, parts }, append, lastChunk }));

    bus.publish(AgentEvent.task({
      id: taskId, contextId, status: status(TaskState.TASK_STATE_SUBMITTED), history: [userMessage], artifacts: [],
    }));
    const { skill, params } = userMessage.parts[0].content.value;
    if (skill === 'text/count') {
      for (let n = 1; n <= params.to; n++) send([{ content: { $case: 'text', value: String(n) } }], n > 1, n === params.to);
    } else {
      send(userMessage.parts, false, true);
    }
    bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status: status(TaskState.TASK_STATE_COMPLETED) }));
    bus.finished();
  },
  async cancelTask() {},
};

async function authenticate(request, response, next) {
  try {
    const token = request.headers.authorization.slice('Bearer '.length);
    const { payload } = await jwtVerify(token, key, { issuer: ISSUER, audience: AUDIENCE, algorithms: ['ES256'] });
    request.user = { isAuthenticated: true, userName: payload.sub };
  } catch {
    response.sendStatus(401);
    return;
  }
  next();
}

// The store is scoped to the user's name by default. The SDK's own parser stops at 100 kB.
const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
const [host, port] = LISTEN.split(':');
express()
  .use('/a2a', authenticate, express.json({ limit: '4mb' }), jsonRpcHandler({ requestHandler, userBuilder: async (request) => request.user }))
  .listen(Number(port), host);
