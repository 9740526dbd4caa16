// Fills the page's empty <article>, and runs its small figures from frames that Python drew.
export default function ({ data }) {
  const content = unpack(data);
  let isCurrent = true;

  async function fill() {
    const [html, decks] = await content;
    const article = document.querySelector("article:empty");
    if (!article || !isCurrent) return;
    article.innerHTML = html;
    for (const figure of article.querySelectorAll("figure")) runFigure(figure, decks[figure.dataset.deck]);
  }

  // Following the link would add a step to the history and drop out of a hosted app's frame.
  function scrollDown(event) {
    if (!event.target.closest('a[href="#article"]')) return;
    event.preventDefault();
    document.querySelector("article").scrollIntoView({ behavior: "smooth" });
  }

  // A rerun may put a new, empty article in its place.
  const observer = new MutationObserver(() => document.querySelector("article:empty") && fill());
  observer.observe(document.body, { subtree: true, childList: true });
  document.addEventListener("click", scrollDown);
  fill();
  return () => {
    isCurrent = false;
    observer.disconnect();
    document.removeEventListener("click", scrollDown);
  };
}
