// Reports a click on a part of a picture, and how far down and across that part it fell.
export default function ({ setTriggerValue }) {
  const report = ({ target, clientX, clientY }) => {
    const part = target.closest("[data-pick]");
    // An article may show the same picture, with settings of its own.
    if (!part || part.closest("article")) return;
    const { top, left, height, width } = part.getBoundingClientRect();
    const { pick, value } = part.dataset;
    setTriggerValue("click", [pick, value, (clientY - top) / height, (clientX - left) / width]);
  };
  document.addEventListener("click", report);
  return () => document.removeEventListener("click", report);
}
