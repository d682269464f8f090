// An agent made with @a2a-js/sdk, which behaves as the Go ones in e2e/upstream do.
// It prints its URL, and serves until its input closes.
import { setTimeout as sleep } from 'node:timers/promises';
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryPushNotificationStore, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { UserBuilder, agentCardHandler, jsonRpcHandler } from '@a2a-js/sdk/server/express';
import express from 'express';

const card = AgentCard.fromJSON({
  name: 'Peer', description: 'A peer', version: '1',
  supportedInterfaces: [{ url: 'http://localhost:9/invoke', protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
  capabilities: { streaming: true, pushNotifications: true },
  skills: [{ id: 'finish' }, { id: 'ask' }, { id: 'tick' }],
});

const conversations = new Map();
const canceled = new Set();
const status = (taskId, state) =>
  AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId: conversations.get(taskId), status: { state } }));

const executor = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    conversations.set(taskId, contextId);
    const artifact = (text) => AgentEvent.artifactUpdate(
      TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact: { artifactId: text, parts: [{ text }] } }));
    bus.publish(AgentEvent.task({
      ...Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_SUBMITTED' } }), history: task?.history ?? [userMessage],
    }));
    const skill = userMessage.parts[0].content.value;
    if (skill === 'ask') {
      bus.publish(status(taskId, 'TASK_STATE_INPUT_REQUIRED'));
      return;
    }
    for (let i = 0; skill === 'tick' && i < 1000; i++) {
      bus.publish(artifact('tick'));
      await sleep(20);
      if (canceled.has(taskId)) return;
    }
    bus.publish(artifact('done'));
    bus.publish(status(taskId, 'TASK_STATE_COMPLETED'));
  },
  async cancelTask(taskId, bus) {
    canceled.add(taskId);
    bus.publish(status(taskId, 'TASK_STATE_CANCELED'));
  },
};

const handler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor, undefined, new InMemoryPushNotificationStore());
const app = express();
app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: handler }));
app.use('/invoke', jsonRpcHandler({ requestHandler: handler, userBuilder: UserBuilder.noAuthentication }));
const server = app.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.on('end', () => process.exit()).resume();
