// Runs a page of the book. "?embed=scene" or "?embed=2" leaves only that figure, for a slide.
const scene = document.querySelector(".bk-scene");
const figures = [...document.querySelectorAll("article > figure")];
const presets = [...document.querySelectorAll(".bk-presets button")];
const points = [...document.querySelectorAll(".bk-presets .pl-point")];

const embedded = new URLSearchParams(location.search).get("embed");
if (embedded !== null) {
  document.body.classList.add("bk-embedded");
  (figures[embedded - 1] ?? scene).classList.add("bk-only");
}

for (const question of document.querySelectorAll(".bk-question")) {
  const variants = [...question.querySelectorAll("fieldset")];
  question.querySelector(":scope > button").onclick = () => {
    const shown = variants.findIndex((variant) => !variant.hidden);
    for (const choice of variants[shown].elements) choice.checked = false;
    variants.forEach((variant, at) => (variant.hidden = at !== (shown + 1) % variants.length));
  };
}

const packed = Uint8Array.from(atob(document.getElementById("frames").textContent), (c) => c.charCodeAt(0));
unpack(packed).then(({ decks, states }) => {
  for (const figure of figures) runFigure(figure, decks[figure.dataset.deck]);

  const figure = scene.firstElementChild;
  const slider = figure.querySelector("input");
  const inLab = scene.querySelector(".bk-lab");
  let preset = 0; // counted from 1

  function show(chosen, stop) {
    preset = states[chosen] ? chosen : 0;
    const { control, deck, start } = states[preset];
    figure.querySelector("span").firstChild.data = `${control}: `;
    slider.ariaLabel = control;
    slider.max = decks[deck].length - 1;
    slider.value = stop ?? start;
    scene.classList.toggle("bk-still", decks[deck].length === 1);
    figure.lastElementChild.replaceChildren();
    figure.lastElementChild.style.minHeight = "";
    runFigure(figure, decks[deck]);
    mark();
  }

  // A preset's point holds only while the slider is where it put it.
  function mark() {
    const { start, links } = states[preset];
    const lit = Number(slider.value) === start ? preset - 1 : -1;
    presets.forEach((button, at) => (button.ariaPressed = at === lit));
    points.forEach((point, at) => (point.hidden = at !== lit));
    if (inLab) inLab.href = links[slider.value];
  }

  function followAddress() {
    const wanted = new URLSearchParams(location.hash.slice(1));
    if (location.hash !== "#article") show(Number(wanted.get("preset")), wanted.get("stop"));
  }

  presets.forEach((button, at) => {
    button.onclick = () => ((location.hash = `preset=${at + 1}`), show(at + 1));
  });
  // A part of a picture names the slider's stop, or counts it from zero.
  figure.onclick = ({ target }) => {
    const value = target.closest("[data-pick]")?.dataset.value;
    if (value === undefined) return;
    const named = decks[states[preset].deck].findIndex(([label]) => label === value);
    show(preset, isNaN(value) ? named : value);
    slider.onchange();
  };
  slider.addEventListener("input", mark);
  slider.onchange = () => history.replaceState(null, "", `#preset=${preset}&stop=${slider.value}`);
  addEventListener("hashchange", followAddress);
  show(0);
  followAddress();
  document.body.dataset.ready = "";
});
