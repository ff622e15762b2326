// Places as --crop counts them, and the command that shows the place in sight with all its pixels.

const command = element("command");
const cropping = Object.fromEntries(
  ["left", "top", "upward", "step", "pixels"].map((name) => [name, Number(command.dataset[name])]),
);

function inFile([left, top, width, height]) {
  return [cropping.left + left, cropping.top + (cropping.upward ? view.height - top - height : top), width, height];
}

function nameOfPlace([x, y]) {
  if (x < 0 || y < 0 || x >= view.width || y >= view.height) return "";
  const [column, row] = inFile([view.corner[0] + Math.floor(x), Math.floor(y), 1, 1]);
  return view.cut ? `x ${column}, ${view.cut} ${view.corner[1] + Math.floor(y) + 1}` : `x ${column}, y ${row}`;
}

// The middle of what is in sight, if that is more than a page can hold. A mosaic is cut between its patterns.
function cropInSight() {
  const [left, top, width, height] = inFile(inSight());
  const shrink = Math.min(1, Math.sqrt(cropping.pixels / (width * height)));
  const whole = (length) => Math.floor(length / cropping.step) * cropping.step;
  const start = (edge, length) => whole(edge + (length * (1 - shrink)) / 2);
  const size = (length) => Math.max(cropping.step, whole(length * shrink));
  return [start(left, width), start(top, height), size(width), size(height)];
}

// Only numbers are added here: the file's name comes quoted.
function offerCrop() {
  element("cropping").hidden = view.reduction === 1;
  const { command: start, extension } = command.dataset;
  const box = cropInSight();
  const name = `crop-${box.join("-")}`;
  command.value = `${start} ${name}${extension} --crop ${box.join(",")} --report ${name}.html`;
}

command.onfocus = () => command.select();
