// The page: sign in, then keep every section current.

import {all, get} from './api.js';
import {fill, report, sync} from './dom.js';
import {parseConfirmations} from './exact.js';
import {name} from './parts.js';
import {finishSignIn, signIn, signOut, token, whyEnded} from './session.js';
import {change, changeSoon} from './steady.js';
import * as views from './views.js';

const refreshMilliseconds = 5000, recentCalls = 20;

const $ = selector => document.querySelector(selector);
const oldestFirst = (a, b) => a.createdAt.localeCompare(b.createdAt) || a.id.localeCompare(b.id);

// section shows a list, or above the last good one why it could not be read.
function section(id, {value, reason}, draw) {
  report($(`#${id} > .problem`), reason ? `${reason.message} Trying again.` : '');
  if (reason) return;
  const list = $(`#${id} > ul`);
  draw(list, value);
  $(`#${id}`).classList.toggle('nothing', list.children.length === 0);
}

function tree(list, delegations, belongs) {
  const level = delegations.filter(belongs);
  sync(list, level, views.delegation).forEach((element, i) => tree(element.lastChild, delegations, d => d.parent === level[i].id));
}

function open(me) {
  const grant = views.grantForm();
  $('#grant').append(...grant.elements);
  fill($('#me'), name(me.subject));
  $('#sign-out').onclick = signOut;
  $('#console').hidden = false;

  function draw([confirmations, delegations, agents, activity]) {
    section('confirmations', confirmations, (list, items) => sync(list, items.toSorted(oldestFirst), views.confirmation));
    section('requests', delegations, (list, items) => sync(list, items.filter(isPending).sort(oldestFirst), views.request));
    section('delegations', delegations, (list, items) => {
      const ended = d => d.status !== 'active';
      const granted = items.filter(d => !d.requestedSeconds).sort((a, b) => ended(a) - ended(b) || oldestFirst(a, b));
      const ids = new Set(granted.map(d => d.id));
      tree(list, granted, d => !ids.has(d.parent));
    });
    section('agents', agents, (list, items) => {
      sync(list, items.filter(a => a.sponsor === me.subject), views.agent);
      grant.offer(items.filter(a => a.delegable && !a.suspended).map(a => a.id));
    });
    section('activity', activity, (list, page) => sync(list, page.items.slice(0, recentCalls), views.activity));
  }

  let latest = 0, timer;
  async function refresh(apply) {
    clearTimeout(timer);
    const turn = ++latest;
    const lists = await Promise.allSettled([all('confirmations', parseConfirmations), all('delegations'), all('agents'), get('activity')]);
    if (turn !== latest) return;
    timer = setTimeout(poll, refreshMilliseconds);
    const waiting = (lists[0].value?.length ?? 0) + (lists[1].value?.filter(isPending).length ?? 0);
    document.title = waiting ? `(${waiting}) a2agate` : 'a2agate';
    apply(() => draw(lists));
  }
  const poll = () => document.hidden || refresh(changeSoon);

  let clearing;
  addEventListener('acted', event => {
    fill($('#status'), event.detail);
    clearTimeout(clearing);
    clearing = setTimeout(() => fill($('#status')), refreshMilliseconds);
    refresh(change);
  });
  document.addEventListener('visibilitychange', poll);
  refresh(change);
}

const isPending = d => d.status === 'pending';

function door(message) {
  $('#door').hidden = false;
  report($('#door .problem'), message);
  $('#sign-in').onclick = () => get('login').then(signIn).catch(error => door(error.message));
  $('#sign-in').focus();
}

try {
  await finishSignIn();
  if (token()) open(await get('me'));
  else door(whyEnded());
} catch (error) {
  door(error.message);
}
