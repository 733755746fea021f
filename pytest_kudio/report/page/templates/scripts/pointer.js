// On a picture, a click plays from there, a drag zooms in, and so does the wheel with Ctrl, or a pinch on a touchpad.

const DRAG_PIXELS = 6;

function timeAt(event, picture, player) {
  const { left, width } = picture.getBoundingClientRect();
  const [from, to] = spanOf(picture, player);
  return from + clamp((event.clientX - left) / width, 0, 1) * (to - from);
}

document.addEventListener("pointerdown", (down) => {
  const picture = down.target.closest(".timed");
  if (!picture || down.button || down.target.closest("button")) return;
  const player = playerOf(picture.closest("article"));
  const selection = player.find(".selection");
  const start = timeAt(down, picture, player);
  const [first, last] = spanOf(picture, player);
  const slack = ((last - first) * DRAG_PIXELS) / picture.clientWidth;
  const isDrag = (event) => Math.abs(event.clientX - down.clientX) > DRAG_PIXELS;
  const dragged = (event) => [start, timeAt(event, picture, player)].sort((a, b) => a - b);
  picture.setPointerCapture(down.pointerId);
  picture.onpointermove = (event) => isDrag(event) && cover(selection, ...dragged(event), player.view);
  picture.onpointerup = picture.onpointercancel = (event) => {
    picture.onpointermove = picture.onpointerup = picture.onpointercancel = null;
    selection.hidden = true;
    if (event.type === "pointercancel") return; // the page scrolls
    if (isDrag(event)) {
      const [from, to] = dragged(event);
      if (!player.goTo((from + to) / 2, (to - from) / 2)) return;
      player.look(player.focus, to - from);
      player.cursor = player.view[0];
    } else if (player.goTo(start, slack)) {
      ACTIONS.signal(player, down.target.closest(".lane")?.dataset ?? {});
      player.play();
      player.draw();
    }
  };
});

function zoomByWheel(event) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  const player = Player.of(event.currentTarget.closest(".player"));
  const [from, to] = player.view;
  const held = timeAt(event, event.currentTarget, player);
  const factor = Math.exp(clamp(event.deltaY, -50, 50) / 100);
  player.look(held + ((from + to) / 2 - held) * factor, (to - from) * factor);
}
for (const lanes of document.querySelectorAll(".lanes")) lanes.addEventListener("wheel", zoomByWheel, { passive: false });
