// Pieces that several sections use.

import {h, report} from './dom.js';

export const name = text => h('bdi', {className: 'who'}, text);

export const patterns = list => h('span', {className: 'patterns'}, list.map(pattern => [h('code', {}, pattern), ' ']));

export const chain = agents => agents.map((agent, i) => [i > 0 && ' → ', name(agent)]);

export const badge = status => h('span', {className: `badge ${status}`}, status);

export function when(timestamp) {
  const time = new Date(timestamp), today = time.toDateString() === new Date().toDateString();
  return h('time', {dateTime: timestamp, title: time.toLocaleString()},
    time.toLocaleString([], {hour: 'numeric', minute: '2-digit', ...!today && {month: 'short', day: 'numeric'}}).replace(/\p{Z}/gu, ' ').replace(/\p{C}/gu, ''));
}

export function duration(seconds) {
  const [unit, size] = [['day', 86400], ['hour', 3600], ['minute', 60], ['second', 1]].find(([, size]) => seconds % size === 0);
  return `${seconds / size} ${unit}${seconds === size ? '' : 's'}`;
}

// facts lists the terms that have a value.
export const facts = terms => h('dl', {}, Object.entries(terms).map(([term, value]) => value && [h('dt', {}, term), h('dd', {}, value)]));

export const problem = () => h('p', {className: 'problem', role: 'alert'});

// attempt does work once at a time for a card or a form. It shows a failure there,
// and on success sends the page an "acted" event.
export async function attempt(place, work, done) {
  if (place.ariaBusy === 'true') return;
  place.ariaBusy = 'true';
  const alert = place.querySelector(':scope > .problem');
  report(alert, '');
  try {
    await work();
    dispatchEvent(new CustomEvent('acted', {detail: done}));
  } catch (error) {
    report(alert, error.message);
  }
  place.ariaBusy = null;
}

// action is a button in a list's item. About tells a screen reader which item.
export function action(label, about, className, work, done) {
  const button = h('button', {type: 'button', className, ariaLabel: `${label}: ${about}`}, label);
  button.onclick = () => attempt(button.closest('li'), work, done);
  return button;
}
