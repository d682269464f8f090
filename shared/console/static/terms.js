// The terms of a delegation, shown and edited.

import {h} from './dom.js';
import {duration, patterns} from './parts.js';

const day = 86400, lifetimes = [900, 3600, 8 * 3600, day, 7 * day, 30 * day, 90 * day], maxDepth = 3;

const levels = depth => depth === 1 ? '1 level deep' : `${depth} levels deep`;

export const termsOf = ({scopes, confirm, handoff}) => ({
  'May do': patterns(scopes),
  'Asks first': confirm && patterns(confirm),
  'Hands on to': handoff && [patterns(handoff.agents), h('span', {className: 'quiet'}, levels(handoff.depth))],
});

// termsEditor returns fields, and a function that reads them. Given an agent's
// request, they start as what it asked for, and offer no longer and no deeper.
export function termsEditor(asked) {
  const words = (list, placeholder, required = false) =>
    h('input', {value: list?.join(' ') ?? '', placeholder, required, autocapitalize: 'off', autocomplete: 'off', spellcheck: false});
  const choice = (values, chosen, label) => h('select', {}, values.map(value => h('option', {value, selected: value === chosen}, label(value))));
  const field = (label, control, fieldName) => h('label', {}, label, Object.assign(control, {name: fieldName}));
  const read = input => input.value.split(/[\s,]+/).filter(Boolean);

  const longest = asked?.requestedSeconds ?? lifetimes.at(-1), deepest = asked ? asked.handoff?.depth ?? 0 : maxDepth;
  const scopes = words(asked?.scopes, 'such as tickets:* triage:use', true);
  const confirm = words(asked?.confirm, 'such as tickets:escalate');
  const life = choice([...lifetimes.filter(seconds => seconds < longest), longest], asked ? longest : day, duration);
  const depth = choice([...Array(deepest + 1).keys()], asked ? deepest : 0, n => n ? levels(n) : 'never');
  const agents = words(asked?.handoff?.agents, 'agent ids, or * for any');
  const agentsField = field('To these agents', agents, 'agents');
  depth.onchange = () => agents.required = !(agentsField.hidden = depth.value === '0');
  depth.onchange();

  return {
    fields: [
      field('Actions it may do', scopes, 'scopes'),
      field('Actions it must ask you about each time', confirm, 'confirm'),
      h('div', {className: 'pair'}, field('For', life, 'life'), field('May hand work on', depth, 'depth')),
      agentsField,
    ],
    terms: () => ({
      scopes: read(scopes), confirm: read(confirm), expiresInSeconds: Number(life.value),
      handoff: {depth: Number(depth.value), agents: agentsField.hidden ? [] : read(agents)},
    }),
  };
}
