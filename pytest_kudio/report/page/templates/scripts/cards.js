// The failures' cards. Only those near the screen hold audio and pictures.

const cards = [...document.querySelectorAll("article")];

function playerOf(card) {
  const element = card?.querySelector(".clip:not([hidden]) .player");
  return element && Player.of(element);
}

// The card that has the focus while most of it shows, and else the one that fills most of the screen.
function cardInView() {
  const shown = (card) => {
    const { top, bottom } = card.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0);
  };
  const focused = document.activeElement.closest("article");
  if (focused && shown(focused) > Math.min(focused.offsetHeight, innerHeight) / 2) return focused;
  return cards.reduce((best, card) => (shown(card) > (best ? shown(best) : 0) ? card : best), null);
}

const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => Player.of(target).draw()));

function attend(card, isNear) {
  for (const element of card.querySelectorAll(".player")) {
    if (isNear && !element.closest("[hidden]")) {
      Player.of(element).load();
      resized.observe(element);
    } else if (Player.all.has(element) && Player.playing?.element !== element) {
      Player.of(element).unload();
      resized.unobserve(element);
    }
  }
}

const nearness = new IntersectionObserver(
  (entries) => entries.forEach(({ target, isIntersecting }) => attend(target, isIntersecting)),
  { rootMargin: "200px" },
);
cards.forEach((card) => nearness.observe(card));

document.addEventListener("click", ({ target }) => {
  const tab = target.closest(".tabs button");
  if (!tab) return;
  const card = tab.closest("article");
  const clips = card.querySelectorAll(".clip");
  playerOf(card).pause();
  card.querySelectorAll(".tabs button").forEach((other, at) => {
    other.ariaPressed = other === tab;
    clips[at].hidden = other !== tab;
  });
  attend(card, true);
});

addEventListener("pagehide", () => Player.playing?.pause());
