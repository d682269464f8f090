// Elements. All text passes through here, and none of it is ever parsed as markup.

// Controls, formats (the bidirectional ones too), unassigned characters, and blanks other than a space.
const unseen = /((?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc])/u;

function* nodes(content) {
  for (const child of content.flat(Infinity)) {
    if (child instanceof Node) yield child;
    if (typeof child !== 'string') continue;
    for (const [i, piece] of child.split(unseen).entries()) {
      if (i % 2) yield h('mark', {title: 'An invisible character'}, `U+${piece.codePointAt(0).toString(16).toUpperCase().padStart(4, '0')}`);
      else if (piece) yield piece;
    }
  }
}

// fill replaces an element's content with the nodes and strings given, and skips anything else.
export function fill(element, ...content) {
  element.replaceChildren();
  for (const node of nodes(content)) element.append(node);
  return element;
}

export const h = (tag, properties, ...content) => fill(Object.assign(document.createElement(tag), properties), content);

// report fills a live region only on a change, so that it is announced once.
export function report(element, message) {
  if (element.dataset.message !== message) fill(element, element.dataset.message = message);
}

const drawn = new WeakMap();

// sync makes a list show items, and returns their elements. An
// item that has not changed keeps its element, and so its focus and what was typed.
export function sync(list, items, draw) {
  const old = new Map([...list.children].map(element => [drawn.get(element), element]));
  const elements = items.map(item => {
    const look = JSON.stringify(item), element = old.get(look) ?? draw(item);
    old.delete(look);
    drawn.set(element, look);
    return element;
  });
  const kept = new Set(elements);
  for (const element of [...list.children]) if (!kept.has(element)) element.remove();
  elements.forEach((element, i) => list.children[i] === element || list.insertBefore(element, list.children[i] ?? null));
  return elements;
}
