// The viewer's controls and keys. All that is shown follows from the controls and the camera.

const brightness = element("brightness");
const stops = new Map(views.map(({ layer, brightness }) => [layer, Math.log2(brightness)])); // each layer's own
const sliders = [...document.querySelectorAll(".axis input")]; // one for each axis of slices, then one for layers
const positionOf = (slider) => JSON.parse(slider.dataset.shown)[slider.value];
let visited = 0; // the window that "Next window" showed last

function draw() {
  drawPicture();
  drawLabels();
  offerCrop();
}

function chosenView() {
  const cut = form.elements.cut?.value ?? "";
  const positions = sliders.map(positionOf);
  const isThere = ({ index }) => index.every((position, axis) => position === positions[axis]);
  return views.find((each) => each.cut === cut && each.layer === positions.at(-1) && isThere(each));
}

function labelSlider(slider, text) {
  slider.nextElementSibling.value = slider.ariaValueText = text;
}

function showSliders() {
  for (const slider of sliders) {
    labelSlider(slider, `${slider.ariaLabel} ${positionOf(slider) + 1} of ${slider.dataset.length}`);
    slider.parentElement.hidden = slider.dataset.length === "1" || (view.cut !== "" && slider !== sliders.at(-1));
  }
  brightness.value = stops.get(view.layer);
  const factor = 2 ** brightness.value;
  labelSlider(brightness, `brightness ×${Number(factor.toPrecision(3))}`);
  canvas.style.filter = factor === 1 || element("removed").checked ? "" : `brightness(${factor})`;
}

function showCaptions() {
  const scale = `grey is 0, white +${view.reach} and black −${view.reach}`;
  const reduced = view.reduction > 1 ? ` Reduced ${view.reduction} times, which averages noise away.` : "";
  element("scale").textContent = `Residual: ${scale}`;
  element("reach").textContent = `Of the view above: ${scale}, in the picture's units.${reduced}`;
  element("residual").src = view.pieces[0].image("residual").src;
  element("caption").textContent = view.caption;
  element("note").textContent = view.note;
  element("next").hidden = view.reduction === 1;
}

function showChosen() {
  const last = view;
  view = chosenView();
  if (view.cut !== last.cut) fit();
  showSliders();
  showCaptions();
  draw();
}

function nextWindow() {
  if (view.reduction === 1) return;
  visited = (visited % (view.pieces.length - 1)) + 1;
  frame(view.pieces[visited].box);
}

const buttons = {
  in: () => zoomTo(2 ** Math.floor(Math.log2(zoom()) + 1)),
  out: () => zoomTo(2 ** Math.ceil(Math.log2(zoom()) - 1)),
  actual: () => zoomTo(1),
  next: nextWindow,
  fit,
};
const shortcuts = { "+": buttons.in, "=": buttons.in, "-": buttons.out, 0: fit, 1: buttons.actual, n: nextWindow };
const arrows = {
  arrowleft: () => pan(-canvas.width / 8, 0),
  arrowright: () => pan(canvas.width / 8, 0),
  arrowup: () => pan(0, -canvas.height / 8),
  arrowdown: () => pan(0, canvas.height / 8),
};

// Arrows are left to the page and to the controls that have a use for them.
function pressKey(event) {
  const key = event.key.toLowerCase();
  const action = shortcuts[key] ?? (event.target.matches("#viewer :is(canvas, button)") && arrows[key]);
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
  draw();
}

function listenToControls() {
  for (const [id, action] of Object.entries(buttons)) {
    element(id).onclick = () => {
      action();
      draw();
    };
  }
  brightness.oninput = () => stops.set(view.layer, Number(brightness.value));
  form.oninput = (event) => (event.target === split ? draw() : showChosen());
  form.onsubmit = (event) => event.preventDefault();
  document.onkeydown = pressKey;
  // After a click on a choice, arrows should pan and not step to the next. Those steps are clicks too, of detail 0.
  for (const label of form.querySelectorAll(".tools label")) {
    label.onclick = (event) => {
      if (event.detail === 0) return;
      event.preventDefault();
      label.control.checked = true;
      canvas.focus({ preventScroll: true });
      showChosen();
    };
  }
}

function resize() {
  sizeCanvas();
  draw();
}

// A window that moves to another screen keeps its size, but not its pixels.
function followDisplayScale() {
  resize();
  matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", followDisplayScale, { once: true });
}

stage.style.aspectRatio = view.width / view.height;
addEventListener("load", () => {
  fit();
  followDisplayScale();
  showChosen();
  listenToControls();
  listenForGestures();
  new ResizeObserver(resize).observe(stage);
});
