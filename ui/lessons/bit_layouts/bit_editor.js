// Flips a bit at once and sends the whole code. Everything that the bits mean is worked out in Python.
const PATIENCE_MS = 1500;

export default function ({ parentElement, data: [bits, fields], setTriggerValue }) {
  const root = parentElement.querySelector(".pl-editor");
  const shape = JSON.stringify(fields.map(({ name, width }) => [name, width]));
  if (root.dataset.shape !== shape) build(root, fields, shape);
  const buttons = [...root.querySelectorAll("button")];
  const bitsOnScreen = () => buttons.map((button) => button.textContent).join("");

  // A reply to an earlier click must not undo a later one.
  const showReply = () => {
    buttons.forEach((button, index) => show(button, bits[index]));
    root.querySelectorAll("small").forEach((note, index) => (note.textContent = fields[index].note));
    root.waiting = false;
  };
  clearTimeout(root.timer);
  if (root.waiting && bitsOnScreen() !== bits) root.timer = setTimeout(showReply, PATIENCE_MS);
  else showReply();

  root.onclick = ({ target }) => {
    if (!buttons.includes(target)) return;
    clearTimeout(root.timer);
    show(target, target.textContent === "1" ? "0" : "1");
    focusOn(buttons, target);
    root.waiting = true;
    setTriggerValue("bits", bitsOnScreen());
  };
  root.onkeydown = (event) => {
    const at = buttons.indexOf(event.target);
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: buttons.length - 1 }[event.key];
    if (!buttons[next]) return;
    event.preventDefault();
    focusOn(buttons, buttons[next]);
  };
}

function build(root, fields, shape) {
  const make = (parent, name, properties) =>
    parent.appendChild(Object.assign(document.createElement(name), properties));
  root.replaceChildren();
  root.waiting = false;
  root.dataset.shape = shape;
  root.dataset.size = fields.reduce((sum, { width }) => sum + width, 0) > 19 ? "long" : "short";
  for (const { name, width } of fields) {
    const field = make(root, "div", { className: name });
    make(field, "b", { textContent: name });
    const row = make(field, "div", {});
    for (let place = width - 1; place >= 0; place--) {
      make(row, "button", { ariaLabel: `${name} bit ${place}`, tabIndex: -1 });
    }
    make(field, "small", {});
  }
  make(root, "span", { textContent: "Click a bit to flip it." });
  root.querySelector("button").tabIndex = 0;
}

function show(button, bit) {
  button.textContent = bit;
  button.ariaPressed = bit === "1";
}

// One tab stop for the whole row; the arrow keys move within it.
function focusOn(buttons, chosen) {
  buttons.forEach((button) => (button.tabIndex = button === chosen ? 0 : -1));
  chosen.focus();
}
