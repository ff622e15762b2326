// Which part of the view is on the canvas. A spot is [x, y] from the canvas's centre, in the screen's own pixels.

const MOST_ZOOM = 64;
const camera = { x: 0, y: 0, zoom: null }; // the view's point at the canvas's centre; no zoom means "fit"

const fitting = () => Math.min(canvas.width / view.width, canvas.height / view.height);
const zoom = () => camera.zoom ?? fitting();
const pointAt = ([x, y]) => [camera.x + x / zoom(), camera.y + y / zoom()];

function fit() {
  Object.assign(camera, { x: view.width / 2, y: view.height / 2, zoom: null });
}

// The point under `spot` stays there. Beside the picture, the nearest point of it does, so that it is never lost.
function zoomTo(wanted, spot = [0, 0]) {
  const least = Math.min(fitting(), 1);
  const next = clamp(wanted, least, Math.max(fitting(), MOST_ZOOM));
  if (next === least) {
    fit();
    if (least < fitting()) camera.zoom = least;
    return;
  }
  const [x, y] = pointAt(spot);
  const share = 1 - zoom() / next;
  camera.x += (clamp(x, 0, view.width) - camera.x) * share;
  camera.y += (clamp(y, 0, view.height) - camera.y) * share;
  camera.zoom = next;
}

// As far as brings an edge to the centre. A zoom may have left it further out, and a pan must not jump from there.
function pan(x, y) {
  if (camera.zoom === null) return;
  const moved = (centre, by, length) => clamp(centre + by / zoom(), Math.min(centre, 0), Math.max(centre, length));
  camera.x = moved(camera.x, x, view.width);
  camera.y = moved(camera.y, y, view.height);
}

function frame([left, top, width, height]) {
  const times = Math.max(1, Math.round(Math.min(canvas.width / width, canvas.height / height)));
  Object.assign(camera, { x: left + width / 2, y: top + height / 2, zoom: Math.min(times, MOST_ZOOM) });
}

function onCanvas([left, top, width, height]) {
  const x = Math.round(canvas.width / 2 + (left - camera.x) * zoom());
  const y = Math.round(canvas.height / 2 + (top - camera.y) * zoom());
  return [x, y, width * zoom(), height * zoom()];
}

// The box of the view that can be seen.
function inSight() {
  const within = ([x, y]) => [clamp(x, 0, view.width), clamp(y, 0, view.height)];
  const [left, top] = within(pointAt([-canvas.width / 2, -canvas.height / 2]));
  const [right, bottom] = within(pointAt([canvas.width / 2, canvas.height / 2]));
  return [left, top, right - left, bottom - top];
}
