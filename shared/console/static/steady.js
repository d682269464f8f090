// Changing the page without tricking anybody into a click.

const settleMilliseconds = 700;
const controls = 'main :is(button, summary, input, select)';

let mouse = false, waiting = null;

for (const type of ['pointermove', 'pointerdown', 'pointerover']) {
  addEventListener(type, event => {
    mouse = event.pointerType === 'mouse';
    if (waiting && !aiming()) change(waiting);
  });
}

// A click from the keyboard has no detail, and goes where the focus is.
addEventListener('click', event => {
  if (event.detail > 0 && event.target.closest('.settling')) {
    event.preventDefault();
    event.stopPropagation();
  }
}, {capture: true});

// After a touch, :hover stays where the finger was.
const aiming = () => mouse && document.querySelector(`${controls}:hover`) !== null;

function places() {
  return new Map([...document.querySelectorAll('main button')].map(button => {
    const {x, y} = button.getBoundingClientRect();
    return [button, `${x} ${y}`];
  }));
}

// change runs draw now. A button that it adds or moves ignores the pointer for a
// moment, and focus that it removes goes to the section's heading, never to another button.
export function change(draw) {
  waiting = null;
  const before = places(), focused = document.activeElement, section = focused.closest('section');
  draw();
  if (!focused.isConnected) section?.querySelector('h2').focus({preventScroll: true});
  for (const [button, place] of places()) {
    if (before.get(button) === place) continue;
    button.classList.add('settling');
    clearTimeout(button.settled);
    button.settled = setTimeout(() => button.classList.remove('settling'), settleMilliseconds);
  }
}

// changeSoon is change, once the pointer is not on a control.
export function changeSoon(draw) {
  if (aiming()) waiting = draw;
  else change(draw);
}
