// audit/report/dom.js: build elements. Text only ever becomes a text node, and never markup.
/* exported byId, make, figure, counted, when, shorten, literal, badge, joined, paged */

const LONG_TEXT = 240;

const byId = (id) => document.getElementById(id);

/**
 * @param {string} name a tag, with any classes: "p.quiet"
 * @param {...(Node|string|false|undefined|Array)} children
 * @returns {HTMLElement}
 */
function make(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);

  element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const numberFormat = new Intl.NumberFormat("en-US");

const figure = (number) => numberFormat.format(number);

function counted(number, noun, plural = `${noun}s`) {
  return `${figure(number)} ${number === 1 ? noun : plural}`;
}

function when(ms, isPrecise = false) {
  return new Date(ms).toISOString().replace("T", " ").replace(isPrecise ? "Z" : /\..*/, "");
}

function shorten(text, most) {
  const letters = [...text];

  return letters.length <= most
    ? text : [...letters.slice(0, most / 2), "…", ...letters.slice(-most / 2)].join("");
}

/** Text from the log. A long one is shortened, with a button for the rest. */
function literal(text) {
  const code = make("code", shorten(text, LONG_TEXT));

  if (code.textContent === text)
    return code;

  const button = make("button.link", "show all");

  button.addEventListener("click", () => {
    const isShort = code.textContent !== text;

    code.textContent = isShort ? text : shorten(text, LONG_TEXT);
    button.textContent = isShort ? "show less" : "show all";
  });
  return [code, " ", button];
}

const badge = (tone, text) => make(`span.badge.${tone}`, text);

const joined = (parts) => parts.filter(Boolean).map((part, index) => [index > 0 && " · ", part]);

/**
 * Draws the first `size` items, and returns a button that draws more.
 * @template T
 * @param {T[]} items
 * @param {function(T, number): HTMLElement} draw adds one to the page, and returns it
 */
function paged(items, size, draw) {
  const button = make("button.link.more");
  let shown = 0;

  function drawMore() {
    const drawn = items.slice(shown, shown + size).map((item, index) => draw(item, shown + index));

    shown += drawn.length;
    size *= 2;
    button.hidden = shown === items.length;
    button.textContent = `Show more (${figure(items.length - shown)} left)`;
    return drawn[0];
  }

  drawMore();
  button.addEventListener("click", () => {
    const first = drawMore();

    // The button may have gone, and the keyboard's place with it.
    first.tabIndex = -1;
    first.focus({ preventScroll: true });
  });
  return button;
}
