// Saves any figure as a PNG, with its origin and the settings behind it, by drawing a copy of it inside an SVG image.
(() => {
  const MARGIN = 16;
  const ZOOM = 2;

  function copyStyle(style, target) {
    for (const name of style) target.style?.setProperty(name, style.getPropertyValue(name));
    return target;
  }

  // An image sees none of the page's style sheets, so each element has to carry its own style.
  function styledCopy(node) {
    const copy = node.cloneNode(true);
    const copies = [copy, ...copy.querySelectorAll("*")];
    [node, ...node.querySelectorAll("*")].forEach((original, index) => {
      copyStyle(getComputedStyle(original), copies[index]);
      for (const [pseudo, side] of [["::before", "prepend"], ["::after", "append"]]) {
        const style = getComputedStyle(original, pseudo);
        if (!style.content.startsWith('"')) continue;
        const standIn = copyStyle(style, document.createElement("span"));
        standIn.textContent = style.content.slice(1, -1);
        copies[index][side](standIn);
      }
    });
    copy.querySelectorAll('.pl-png, [class*="st-key-csv_"]').forEach((button) => button.remove());
    return copy;
  }

  // Nor can it fetch a font, and in another font the text would no longer fit its boxes.
  async function embeddedFonts() {
    const faces = [...document.styleSheets]
      .flatMap((sheet) => [...sheet.cssRules])
      .filter((rule) => rule instanceof CSSFontFaceRule && /Source (Sans|Code)/.test(rule.cssText));
    const embedded = faces.map(async ({ cssText, parentStyleSheet }) => {
      const address = cssText.match(/url\("(.*?)"\)/)[1];
      const reply = await fetch(new URL(address, parentStyleSheet.href ?? document.baseURI));
      const reader = new FileReader();
      reader.readAsDataURL(await reply.blob());
      await new Promise((resolve) => (reader.onload = resolve));
      return cssText.replace(address, reader.result);
    });
    return (await Promise.all(embedded)).join("");
  }

  function colourBehind(node) {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.startsWith("rgba") ? colourBehind(node.parentElement) : colour;
  }

  // The copy has what the picture needs to stand alone: its lesson, and the controls' values.
  function captionedCopy(figure) {
    const caption = Object.assign(document.createElement("p"), { className: "pl-png-caption" });
    const settings = precisionLab.settings().map((line) => (line.length > 400 ? line.slice(0, 400) + "…" : line));
    caption.textContent = [document.querySelector("h1").textContent, ...settings].join("  ·  ");
    figure.append(caption);
    figure.dataset.saving = "";
    // What scrolls sideways on a narrow screen is saved whole.
    const hidden = [...figure.querySelectorAll(".pl-scroll")].map((part) => part.scrollWidth - part.clientWidth);
    figure.style.minWidth = figure.offsetWidth + Math.max(0, ...hidden) + "px";
    const [copy, size] = [styledCopy(figure), figure.getBoundingClientRect()];
    delete figure.dataset.saving;
    figure.style.minWidth = "";
    caption.remove();
    return [copy, size];
  }

  async function saveFigure(figure, name) {
    const [copy, { width, height }] = captionedCopy(figure);
    const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    const add = (kind) => svg.appendChild(document.createElementNS(svg.namespaceURI, kind));
    svg.setAttribute("width", width + 2 * MARGIN);
    svg.setAttribute("height", height + 2 * MARGIN);
    const holder = add("foreignObject");
    const place = { x: MARGIN, y: MARGIN, width, height, overflow: "visible" };
    for (const key in place) holder.setAttribute(key, place[key]);
    holder.append(copy);
    const background = colourBehind(figure);
    add("style").textContent = await embeddedFonts();

    const image = new Image();
    image.src = "data:image/svg+xml," + encodeURIComponent(new XMLSerializer().serializeToString(svg));
    await image.decode();
    const canvas = document.createElement("canvas");
    Object.assign(canvas, { width: ZOOM * image.width, height: ZOOM * image.height });
    const pen = canvas.getContext("2d");
    pen.fillStyle = background;
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.drawImage(image, 0, 0, canvas.width, canvas.height);
    Object.assign(document.createElement("a"), { href: canvas.toDataURL(), download: name + ".png" }).click();
  }

  // Assigned, not added: this script runs again on every page.
  document.onclick = ({ target }) => {
    if (target.matches(".pl-png")) {
      saveFigure(target.closest('[class*="st-key-figure_"]'), target.dataset.name);
    }
  };
})();
