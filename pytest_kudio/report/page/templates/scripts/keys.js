// The keyboard, which acts on the card with the focus, or else on the one that plays, or else on the one in view.

const KEY_ACTIONS = { p: "toggle", n: "nextFinding", s: "samples", 0: "whole", "+": "in", "=": "in", "-": "out", ArrowLeft: "earlier", ArrowRight: "later" };
const KEY_SIGNALS = { 1: "reference", 2: "before", 3: "processed", 4: "difference" };

function step(direction) {
  const shown = cards.filter((card) => !card.hidden);
  const current = cardInView();
  const tops = shown.map((card) => card.getBoundingClientRect().top);
  let at = shown.indexOf(current) + direction;
  if (!current) at = direction > 0 ? tops.findIndex((top) => top > 0) : tops.findLastIndex((top) => top < 0);
  else if (direction > 0 && at === 1 && tops[0] > 20 && !current.contains(document.activeElement)) at = 0; // from the list
  shown[at]?.focus({ preventScroll: true });
  shown[at]?.scrollIntoView();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input")) {
    if (key === "Enter" || key === "Escape") target.blur();
    return;
  }
  if (key.startsWith("Arrow") && target.closest("select, .scroll")) return;
  const player = (key in KEY_SIGNALS || key in KEY_ACTIONS) && (playerOf(focusedCard()) ?? Player.playing ?? playerOf(cardInView()));
  if (key === "/") document.getElementById("search").focus();
  else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (player && key in KEY_SIGNALS) ACTIONS.signal(player, { signal: KEY_SIGNALS[key] });
  else if (player) ACTIONS[KEY_ACTIONS[key]](player);
  else return;
  event.preventDefault();
});
