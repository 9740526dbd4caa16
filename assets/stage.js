// Keeps the main scene in step with its sliders, by swapping in frames that Python drew.
const NAME_LENGTH = 16;
const MOST_DECKS = 12;
const HOVER_MS = 50; // a pointer that is only passing asks for nothing
const RETRY_MS = 150;
const MOST_TRIES = 12;

export default function ({ data, setTriggerValue }) {
  const stage = (window.precisionStage ??= makeStage());
  stage.ask = (name) => setTriggerValue("wanted", name);
  if (data) stage.receive(data);
}

function makeStage() {
  const decks = new Map();
  const tries = new Map();
  const stage = { receive };
  let wanted = []; // the keys of the sliders that are about to be used
  let asking = null;
  let hoverTimer, askTimer;

  const scene = () => document.querySelector(".pl-scene");
  const slidersOf = (element) => Object.entries(JSON.parse(element?.dataset.sliders ?? "{}"));
  const keyAt = (target) => slidersOf(scene()).find(([key]) => target.closest?.(`.st-key-${key}`))?.[0];

  function placeOf(key) {
    const input = document.querySelector(`.st-key-${key} input[type=range]`);
    return input && Math.round((input.value - input.min) / input.step);
  }

  // The server's own picture is right if no slider has moved from it, and a frame if just one has.
  function follow() {
    const element = scene();
    if (!element) return;
    element.fromServer ??= element.firstChild;
    const moved = slidersOf(element).filter(([key, [place]]) => (placeOf(key) ?? place) !== place);
    const frame = moved.length === 1 ? decks.get(moved[0][1][1])?.[placeOf(moved[0][0])] : undefined;
    if (!moved.length && element.shown) element.replaceChildren(element.fromServer);
    if (frame && frame !== element.shown) element.innerHTML = frame;
    if (frame || !moved.length) element.shown = frame;
    askForFrames();
  }

  function askForFrames() {
    if (asking) return;
    const names = slidersOf(scene()).filter(([key]) => wanted.includes(key)).map(([, [, name]]) => name);
    asking = names.find((name) => !decks.has(name) && !(tries.get(name) >= MOST_TRIES));
    if (!asking) return;
    tries.set(asking, (tries.get(asking) ?? 0) + 1);
    askAgainIn(3000); // in case no reply comes
    stage.ask(asking);
  }

  function askAgainIn(ms) {
    clearTimeout(askTimer);
    askTimer = setTimeout(() => ((asking = null), follow()), ms);
  }

  async function receive(bytes) {
    const name = new TextDecoder().decode(bytes.slice(0, NAME_LENGTH));
    if (bytes.length === NAME_LENGTH) return askAgainIn(RETRY_MS);
    const unpacked = new Blob([bytes.slice(NAME_LENGTH)]).stream().pipeThrough(new DecompressionStream("deflate"));
    decks.set(name, await new Response(unpacked).json());
    tries.delete(name);
    if (decks.size > MOST_DECKS) decks.delete(decks.keys().next().value);
    asking = null;
    follow();
  }

  function want(...keys) {
    wanted = keys.filter(Boolean);
    askForFrames();
  }

  for (const event of ["pointerdown", "focusin"]) {
    document.addEventListener(event, ({ target }) => (tries.clear(), want(keyAt(target))), true);
  }
  document.addEventListener("pointerover", ({ target, buttons, pointerType }) => {
    if (buttons || pointerType === "touch") return;
    clearTimeout(hoverTimer);
    hoverTimer = setTimeout(() => want(keyAt(target), keyAt(document.activeElement)), HOVER_MS);
  });
  // A finger gives no warning, so on a touch screen each lesson fetches its first frames at once.
  let lesson = null;
  new MutationObserver(() => {
    const keys = slidersOf(scene()).map(([key]) => key);
    if (keys.length && keys.join() !== lesson && matchMedia("(hover: none)").matches) {
      lesson = keys.join();
      wanted = keys;
    }
    follow();
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["aria-valuetext"] });
  stage.has = (key) => slidersOf(scene()).some(([one, [, name]]) => one === key && decks.has(name));
  return stage;
}
