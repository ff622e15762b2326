// Mouse, wheel and fingers. The stage hears them all, so that the divider is in the way of none.

const DOUBLE_TAP_MS = 400;
const TAP_SLACK = 24; // CSS pixels that a finger may stray
const WHEEL_UNITS = [1, 33, 400]; // in pixels: a pixel, a line and a page
const WHEEL_PER_DOUBLING = 200;
const TOUCHPAD_PINCH_BOOST = 3; // it arrives as a wheel with Ctrl held, in small steps

const pressed = new Map(); // the spot of each finger or button that is down
let grip = null; // while the divider is dragged, how far from its line it is held
let pinch = null; // the zoom and the fingers' distance when the second came down
let taps = []; // the last two presses, unless they moved
let isTouch = false; // whether the last was a finger's

const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);
const fingersApart = () => distance(...pressed.values()) || 1;
const isNear = (spot, other) => distance(spot, other) < TAP_SLACK * devicePixelRatio;

function spotOf(event) {
  const { left, top } = canvas.getBoundingClientRect();
  const x = (event.clientX - left) * devicePixelRatio - canvas.width / 2;
  return [x, (event.clientY - top) * devicePixelRatio - canvas.height / 2];
}

function middleOfPressed() {
  const spots = [...pressed.values()];
  return [0, 1].map((axis) => spots.reduce((sum, spot) => sum + spot[axis], 0) / spots.length);
}

function restartPinch() {
  pinch = pressed.size > 1 ? { zoom: zoom(), apart: fingersApart() } : null;
}

function press(event) {
  if (event.button !== 0) return;
  const spot = spotOf(event);
  event.target.setPointerCapture(event.pointerId);
  pressed.set(event.pointerId, spot);
  const holdsDivider = pressed.size === 1 && event.target === element("divider");
  grip = holdsDivider ? spot[0] + canvas.width / 2 - dividingColumn() : null;
  taps = pressed.size === 1 ? [...taps.slice(-1), { spot, time: event.timeStamp }] : [];
  isTouch = event.pointerType === "touch";
  restartPinch();
}

function move(event) {
  const spot = spotOf(event);
  if (pressed.has(event.pointerId)) {
    const last = middleOfPressed();
    pressed.set(event.pointerId, spot);
    taps = taps.filter((tap) => isNear(tap.spot, spot));
    if (grip === null) {
      const [x, y] = middleOfPressed();
      if (pinch) zoomTo((pinch.zoom * fingersApart()) / pinch.apart, last);
      pan(last[0] - x, last[1] - y);
    } else {
      split.value = 50 + (100 * (spot[0] - grip)) / canvas.width;
    }
    draw();
  }
  element("position").textContent = nameOfPlace(pointAt(spot));
}

// Not every browser makes a double click of two taps, so those are found here.
function release(event) {
  pressed.delete(event.pointerId);
  restartPinch();
  const [first, second] = taps;
  if (isTouch && second && second.time - first.time < DOUBLE_TAP_MS && isNear(first.spot, second.spot)) {
    taps = [];
    toggleZoom(second.spot);
  }
}

// From the whole picture to its pixels, and back.
function toggleZoom(spot) {
  if (zoom() > fitting()) fit();
  else zoomTo(Math.max(1, 2 ** Math.ceil(Math.log2(1.5 * fitting()))), spot);
  draw();
}

function turnWheel(event) {
  event.preventDefault();
  const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * WHEEL_UNITS[event.deltaMode]);
  const doublings = (-down * (event.ctrlKey ? TOUCHPAD_PINCH_BOOST : 1)) / WHEEL_PER_DOUBLING;
  if (Math.abs(across) > Math.abs(down)) pan(across * devicePixelRatio, 0);
  else zoomTo(zoom() * 2 ** clamp(doublings, -1, 1), spotOf(event));
  draw();
}

function listenForGestures() {
  stage.addEventListener("wheel", turnWheel, { passive: false });
  stage.onpointerdown = press;
  stage.onpointermove = move;
  stage.onpointerup = stage.onpointercancel = release;
  stage.onpointerleave = () => (element("position").textContent = "");
  stage.onclick = () => canvas.focus({ preventScroll: true });
  stage.ondblclick = (event) => {
    if (!isTouch) toggleZoom(spotOf(event));
  };
}
