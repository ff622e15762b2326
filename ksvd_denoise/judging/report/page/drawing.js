// The canvas, and the labels that say what is on it.

const context = canvas.getContext("2d");
const split = element("split");
const dividingColumn = () => Math.round((canvas.width * split.value) / 100);

// One pixel of the canvas for each of the screen's. The stage's own size is a fraction, which would blur 1:1.
function sizeCanvas() {
  const { width, height } = stage.getBoundingClientRect();
  const onScreen = (length) => Math.max(1, Math.floor(Math.floor(length) * devicePixelRatio));
  [canvas.width, canvas.height] = [width, height].map(onScreen);
  canvas.style.width = `${canvas.width / devicePixelRatio}px`;
  canvas.style.height = `${canvas.height / devicePixelRatio}px`;
}

function drawSide(side, from, to) {
  context.save();
  context.beginPath();
  context.rect(from, 0, to - from, canvas.height);
  context.clip();
  context.imageSmoothingQuality = "high";
  for (const piece of view.pieces) {
    const image = piece.image(side);
    // True pixels stay square; the overview is blurred, so that nobody takes it for them.
    context.imageSmoothingEnabled = zoom() < 1 || image.naturalWidth < piece.box[2];
    context.drawImage(image, ...onCanvas(piece.box));
  }
  context.restore();
}

function drawPicture() {
  const edge = dividingColumn();
  context.clearRect(0, 0, canvas.width, canvas.height);
  if (element("removed").checked) {
    drawSide("residual", 0, canvas.width);
  } else {
    drawSide("before", 0, edge);
    drawSide("after", edge, canvas.width);
  }
  context.strokeStyle = "#ff0"; // which no brightness changes
  context.lineWidth = devicePixelRatio;
  for (const piece of view.pieces.slice(1)) context.strokeRect(...onCanvas(piece.box));
  element("divider").style.left = `${edge / devicePixelRatio}px`;
}

// The share of what is in sight that shows true pixels.
function trueShare() {
  if (view.reduction === 1) return 1;
  const sight = inSight();
  const common = (box, axis) =>
    Math.max(0, Math.min(box[axis] + box[axis + 2], sight[axis] + sight[axis + 2]) - Math.max(box[axis], sight[axis]));
  const area = view.pieces.slice(1).reduce((sum, { box }) => sum + common(box, 0) * common(box, 1), 0);
  return area / (sight[2] * sight[3] || 1);
}

function drawLabels() {
  const share = trueShare();
  const warning = `${share > 0 ? "Outside the frames:" : "Only"} a reduced preview, which hides noise`;
  element("preview").textContent = share < 0.9999 ? warning : "";
  element("zoom").value = `${Math.round(100 * zoom())}%${share < 0.5 ? " preview" : ""}`;
}
