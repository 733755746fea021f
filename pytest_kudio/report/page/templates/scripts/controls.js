// A player's buttons. Keys use the same actions.

const ZOOM_STEP = 3;
const SAMPLES_IN_VIEW = 64;

function zoom(player, factor) {
  const [from, to] = player.view;
  player.look(player.focus >= from && player.focus <= to ? player.focus : (from + to) / 2, (to - from) * factor);
}

function pan(player, share) {
  const [from, to] = player.view;
  player.look((from + to) / 2 + share * (to - from), to - from);
}

// A fault of all channels is heard on all, where they can be played together.
function chooseChannel(player, channel) {
  if (channel !== "") player.channel = +channel;
  else if (player.channels <= 2) player.channel = null;
  player.draw();
}

const ACTIONS = {
  toggle: (player) => (Player.playing === player ? player.pause() : player.play()),
  loop(player) {
    player.loops = !player.loops;
    showState(player);
  },
  signal(player, { signal }) {
    player.signal = player.signals.find(({ name }) => name === signal) ?? player.signal;
    if (player.voice) player.play();
    showState(player);
  },
  finding(player, { start, end, channel }) {
    chooseChannel(player, channel);
    player.playAround(+start, +end);
  },
  findingAnywhere(player, { kind, channel }) {
    const tail = kind === "length" && player.find(".mark[data-kind=length]");
    if (tail) return ACTIONS.finding(player, tail.dataset);
    chooseChannel(player, channel);
    ACTIONS.whole(player);
    player.play(player.view[0]);
  },
  nextFinding(player) {
    const marks = player.element.querySelectorAll(".lanes .mark");
    player.turn = ((player.turn ?? -1) + 1) % (marks.length || 1);
    if (marks.length) ACTIONS.finding(player, marks[player.turn].dataset);
  },
  passage(player, { passage }) {
    const { start, end } = player.passages[passage];
    player.goTo(start + (end - start) / 3); // where its fault is
    ACTIONS.whole(player);
    player.play(start);
  },
  in: (player) => zoom(player, 1 / ZOOM_STEP),
  out: (player) => zoom(player, ZOOM_STEP),
  samples: (player) => player.look(player.focus, SAMPLES_IN_VIEW / player.sr),
  whole: (player) => player.look(player.focus, player.end - player.start),
  earlier: (player) => pan(player, -0.5),
  later: (player) => pan(player, 0.5),
};

function showState(player) {
  const each = (selector, change) => player.element.querySelectorAll(selector).forEach(change);
  player.find(".play").textContent = Player.playing === player ? "Pause" : "Play";
  player.find("[data-action=loop]").ariaPressed = player.loops;
  each("button[data-signal]", (button) => (button.ariaPressed = button.dataset.signal === player.signal.name));
  each("[data-passage]", (button, at) => (button.ariaPressed = player.passages[at] === player.passage));
  each(".lane", (lane) => lane.classList.toggle("heard", lane.dataset.signal === player.signal.name));
  each(".channel", (select) => (select.value = player.channel ?? ""));
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]");
  if (!button) return;
  const player = playerOf(button.closest("article"));
  ACTIONS[button.dataset.action](player, button.dataset);
  if (button.closest(".findings")) player.find(".lane.processed").scrollIntoView({ block: "nearest" });
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches(".channel")) return;
  const player = playerOf(target.closest("article"));
  chooseChannel(player, target.value);
  if (player.voice) player.play();
});
