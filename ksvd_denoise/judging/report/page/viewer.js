// The before-and-after viewer. Lengths on the canvas are device pixels, so that 1:1 is exact on any screen.
"use strict";

const MOST_ZOOM = 64;
const element = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const [canvas, split, divider, choice] = ["canvas", "split", "divider", "choice"].map(element);
const context = canvas.getContext("2d");

// A view's first piece covers all of it. Any further pieces are windows of true pixels.
const views = [...document.querySelectorAll(".view")].map((view) => ({
  width: Number(view.dataset.width),
  height: Number(view.dataset.height),
  note: view.dataset.note,
  pieces: [...view.children].map((piece) => ({
    box: piece.dataset.box.split(",").map(Number),
    reach: piece.dataset.reach,
    image: (layer) => piece.querySelector(`.${layer}`),
  })),
}));

let view = views[0];
let visited = 0; // the piece that "Next window" showed last
const camera = { x: 0, y: 0, zoom: null }; // the point at the canvas's centre; no zoom means "fit"

const fitting = () => Math.min(canvas.width / view.width, canvas.height / view.height);
const zoom = () => camera.zoom ?? fitting();

function keepInside(centre, length, canvasLength) {
  return Math.floor(length * zoom()) <= canvasLength ? length / 2 : clamp(centre, 0, length);
}

function onCanvas([left, top, width, height]) {
  const x = Math.round(canvas.width / 2 + (left - camera.x) * zoom());
  const y = Math.round(canvas.height / 2 + (top - camera.y) * zoom());
  return [x, y, width * zoom(), height * zoom()];
}

function drawLayer(layer, from, to) {
  context.save();
  context.beginPath();
  context.rect(from, 0, to - from, canvas.height);
  context.clip();
  context.imageSmoothingQuality = "high";
  for (const piece of view.pieces) {
    const image = piece.image(layer);
    // True pixels stay square; the overview is blurred, so that nobody takes it for them.
    context.imageSmoothingEnabled = zoom() < 1 || image.naturalWidth < piece.box[2];
    context.drawImage(image, ...onCanvas(piece.box));
  }
  context.restore();
}

function draw() {
  camera.x = keepInside(camera.x, view.width, canvas.width);
  camera.y = keepInside(camera.y, view.height, canvas.height);
  context.clearRect(0, 0, canvas.width, canvas.height);
  if (element("removed").checked) {
    drawLayer("residual", 0, canvas.width);
  } else {
    const edge = Math.round((canvas.width * split.value) / 100);
    drawLayer("before", 0, edge);
    drawLayer("after", edge, canvas.width);
  }
  context.strokeStyle = "#ffd54a";
  context.lineWidth = devicePixelRatio;
  for (const piece of view.pieces.slice(1)) context.strokeRect(...onCanvas(piece.box));
  divider.style.left = `${split.value}%`;
  element("zoom").value = `${Math.round(100 * zoom())}%`;
}

// `x` and `y` give the spot that stays still, from the canvas's centre.
function zoomTo(wanted, x = 0, y = 0) {
  const next = clamp(wanted, Math.min(fitting(), 1), Math.max(fitting(), MOST_ZOOM));
  camera.x += x / zoom() - x / next;
  camera.y += y / zoom() - y / next;
  camera.zoom = next;
  draw();
}

function pan(x, y) {
  camera.x += x / zoom();
  camera.y += y / zoom();
  draw();
}

function visit(number) {
  const [left, top, width, height] = view.pieces[number].box;
  visited = number;
  camera.x = left + width / 2;
  camera.y = top + height / 2;
  zoomTo(Math.max(1, Math.round(Math.min(canvas.width / width, canvas.height / height))));
}

function show(number) {
  view = views[number];
  element("stage").style.aspectRatio = view.width / view.height;
  element("note").textContent = view.note;
  element("next").hidden = view.pieces.length === 1;
  element("residual").src = view.pieces[0].image("residual").src;
  element("reach").textContent = `Mid grey is 0; white is ${Number(view.pieces[0].reach)}, and black as far below.`;
  draw();
}

const actions = {
  in: () => zoomTo(2 ** Math.floor(Math.log2(zoom()) + 1)),
  out: () => zoomTo(2 ** Math.ceil(Math.log2(zoom()) - 1)),
  actual: () => zoomTo(1),
  next: () => view.pieces.length > 1 && visit((visited % (view.pieces.length - 1)) + 1),
  fit: () => {
    camera.zoom = null;
    draw();
  },
};

const keys = {
  "+": actions.in,
  "=": actions.in,
  "-": actions.out,
  0: actions.fit,
  1: actions.actual,
  n: actions.next,
  ArrowLeft: () => pan(-canvas.width / 8, 0),
  ArrowRight: () => pan(canvas.width / 8, 0),
  ArrowUp: () => pan(0, -canvas.height / 8),
  ArrowDown: () => pan(0, canvas.height / 8),
};

function fromCentre(event) {
  const frame = canvas.getBoundingClientRect();
  const x = (event.clientX - frame.left) * devicePixelRatio - canvas.width / 2;
  return [x, (event.clientY - frame.top) * devicePixelRatio - canvas.height / 2];
}

const pressed = new Map(); // each finger or button that is down, and where it was last

function drag(event) {
  const [x, y] = fromCentre(event);
  const [column, row] = [camera.x + x / zoom(), camera.y + y / zoom()].map(Math.floor);
  const inside = column >= 0 && row >= 0 && column < view.width && row < view.height;
  element("position").textContent = inside ? `x ${column}, y ${row}` : "";
  if (!pressed.has(event.pointerId)) return;
  const [lastX, lastY] = pressed.get(event.pointerId);
  const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
  pressed.set(event.pointerId, [x, y]);
  if (other) {
    const apart = (across, down) => Math.hypot(across - other[0], down - other[1]) || 1;
    zoomTo((zoom() * apart(x, y)) / apart(lastX, lastY), ...other);
  } else {
    pan(lastX - x, lastY - y);
  }
}

function listen() {
  for (const [id, action] of Object.entries(actions)) element(id).onclick = action;
  for (const id of ["split", "compare", "removed"]) element(id).oninput = draw;
  choice.oninput = () => show(choice.selectedIndex);
  canvas.onkeydown = (event) => {
    if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoomTo(zoom() * 2 ** clamp(-event.deltaY / 200, -1, 1), ...fromCentre(event));
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, fromCentre(event));
  };
  canvas.onpointermove = drag;
  canvas.onpointerup = canvas.onpointercancel = (event) => pressed.delete(event.pointerId);
  canvas.onpointerleave = () => (element("position").textContent = "");
  divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
  divider.onpointermove = (event) => {
    if (!divider.hasPointerCapture(event.pointerId)) return;
    split.value = 50 + (100 * fromCentre(event)[0]) / canvas.width;
    draw();
  };
  new ResizeObserver(() => {
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    draw();
  }).observe(canvas);
}

choice.hidden = views.length === 1;
addEventListener("load", () => {
  show(choice.selectedIndex);
  listen();
});
