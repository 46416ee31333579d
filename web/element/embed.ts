// embed.html: the element alone, for an iframe. Its attributes, and `text` for its content, are in the fragment.

const ATTRIBUTES = ["src", "passes", "data", "quantize", "weights", "pixels", "view", "editable", "theme"];

function show(): void {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const element = document.createElement("circlet-playground");
  for (const [name, value] of parameters) if (ATTRIBUTES.includes(name)) element.setAttribute(name, value);
  element.textContent = parameters.get("text");
  document.body.replaceChildren(element);
}

addEventListener("hashchange", show);
show();
