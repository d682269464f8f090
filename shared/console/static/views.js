// What each section shows of one item.

import {post} from './api.js';
import {h, sync} from './dom.js';
import {onlyParams, showJSON} from './exact.js';
import {action, attempt, badge, chain, duration, facts, name, patterns, problem, when} from './parts.js';
import {termsEditor, termsOf} from './terms.js';

export function confirmation(c) {
  const asker = c.chain.at(-1), about = `${c.action} by ${asker}`, plain = c.params && onlyParams(c.request);
  const answer = verb => () => post(['confirmations', c.id, verb]);
  return h('li', {className: 'card urgent'},
    h('h3', {}, name(asker), ' asks to do ', h('code', {}, c.action)),
    facts({'Who': ['you → ', chain(c.chain)], 'At agent': name(c.agent), 'Skill': c.skill && patterns([c.skill]), 'Expires': when(c.expiresAt)}),
    c.params && [h('h4', {}, 'Parameters'), showJSON(c.params)],
    h('details', {open: !plain},
      h('summary', {}, c.params && !plain ? 'The whole request, which holds more than these parameters' : 'The whole request'),
      showJSON(c.request)),
    h('div', {className: 'buttons'},
      action('Approve', about, 'primary approve', answer('approve'), `Approved ${about}, once.`),
      action('Deny', about, 'deny', answer('deny'), `Denied ${about}.`)),
    problem());
}

export function request(d) {
  const about = `the request of ${d.agent}`, editor = termsEditor(d);
  const approve = h('button', {className: 'primary approve', ariaLabel: `Approve: ${about}`}, 'Approve');
  const narrowing = h('details', {}, h('summary', {}, 'Grant less than it asks'), editor.fields);
  // A field that is folded away could not show what is wrong with it.
  narrowing.addEventListener('invalid', () => narrowing.open = true, {capture: true});
  const form = h('form', {}, narrowing, h('div', {className: 'buttons'},
    approve, action('Deny', about, 'deny', () => post(['delegations', d.id, 'deny']), `Denied ${about}.`)));
  const card = h('li', {className: 'card'},
    h('h3', {}, name(d.agent), ' asks to act for you'),
    facts({'It says': d.reason && h('q', {}, h('bdi', {}, d.reason)), ...termsOf(d), 'For': duration(d.requestedSeconds)}),
    form, problem());
  form.onsubmit = event => {
    event.preventDefault();
    attempt(card, () => post(['delegations', d.id, 'approve'], editor.terms()), `${d.agent} can now act for you.`);
  };
  return card;
}

const row = (title, control) => h('div', {className: 'row'}, h('h3', {}, title), control);

export function delegation(d) {
  const active = d.status === 'active';
  return h('li', {},
    row([name(d.agent), ' ', badge(d.status)], active && action('Revoke', `the delegation to ${d.agent}`, 'revoke',
      () => post(['delegations', d.id, 'revoke']), `Revoked the delegation to ${d.agent}, and its hand-offs.`)),
    facts(active ? {...termsOf(d), 'Until': when(d.expiresAt)} : {'Was for': patterns(d.scopes)}),
    problem(),
    h('ul', {className: 'tree', ariaLabel: `Hand-offs by ${d.agent}`}));
}

export function agent(a) {
  const [label, verb, done] = a.suspended ? ['Resume', 'resume', 'Resumed'] : ['Suspend', 'suspend', 'Suspended'];
  return h('li', {},
    row([name(a.id), ' ', badge(a.suspended ? 'suspended' : 'active')], action(label, a.id, verb, () => post(['agents', a.id, verb]), `${done} ${a.id}.`)),
    h('p', {className: 'quiet'}, [a.name?.toLowerCase() !== a.id.toLowerCase() && a.name, a.model].filter(Boolean).map((text, i) => [i > 0 && ' · ', h('bdi', {}, text)])),
    problem());
}

export function activity(a) {
  const verdict = a.reason === 'CONFIRMATION_REQUESTED' ? 'held' : a.verdict;
  return h('li', {className: 'row'},
    h('div', {},
      h('p', {}, h('code', {}, h('bdi', {}, a.skill ?? a.method)), ' at ', name(a.agent)),
      h('p', {className: 'quiet'}, when(a.time), ' · ', chain(a.chain), a.reason && [' · ', h('bdi', {}, a.reason.toLowerCase().replaceAll('_', ' '))])),
    badge(verdict));
}

// grantForm returns the form, and a function that gives it the agents to choose from.
export function grantForm() {
  const select = h('select', {name: 'agent', required: true}), editor = termsEditor();
  const none = h('p', {className: 'quiet', hidden: true}, 'No agent takes delegations yet. An administrator can make one delegable.');
  const form = h('form', {}, h('label', {}, 'Agent', select), editor.fields, h('button', {className: 'primary'}, 'Grant'), problem());
  form.onsubmit = event => {
    event.preventDefault();
    attempt(form, async () => {
      await post(['delegations'], {agent: select.value, ...editor.terms()});
      form.elements.scopes.value = form.elements.confirm.value = '';
      form.parentElement.open = false;
      form.parentElement.querySelector('summary').focus();
    }, `${select.value} can now act for you.`);
  };
  return {elements: [form, none], offer(ids) {
    sync(select, ids, id => h('option', {value: id}, id));
    none.hidden = !(form.hidden = ids.length === 0);
  }};
}
