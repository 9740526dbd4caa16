// One slider that swaps frames which Python drew. The articles and the book both use it.
function runFigure(figure, deck) {
  const slider = figure.querySelector("input");
  const stage = figure.lastElementChild;
  slider.oninput = () => {
    const [label, frame] = deck[slider.value];
    // It never shrinks, so the text below stays still while a reader drags to and fro.
    stage.style.minHeight = stage.offsetHeight + "px";
    figure.querySelector("label b").textContent = slider.ariaValueText = label;
    stage.innerHTML = frame;
  };
  slider.oninput();
}

function unpack(bytes) {
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}
