// Put the mark where the frame is clicked, or move it with the arrow keys. Without scripts its place can be typed.

const form = document.getElementById("marking");
const [picture, cross, size] = ["picture", "cross", "size"].map((id) => document.getElementById(id));
const { x, y, scope } = form.elements;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [STEP, LONG_STEP] = [0.5, 5]; // in percent

function show() {
  cross.hidden = !(x.value && y.value);
  Object.assign(cross.style, { left: `${x.value}%`, top: `${y.value}%` });
  size.hidden = scope.value === "everyone";
}

function mark(across, down) {
  [x.value, y.value] = [across, down].map((percent) => Math.min(100, Math.max(0, percent)).toFixed(1));
  show();
}

// The picture is the form's submit button. Pressing Enter clicks it too, but at no place.
picture.addEventListener("click", ({ detail, clientX, clientY }) => {
  const { left, top, width, height } = picture.getBoundingClientRect();
  if (detail) mark((100 * (clientX - left)) / width, (100 * (clientY - top)) / height);
});

picture.addEventListener("keydown", (event) => {
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const [across, down] = ARROWS[event.key].map((way) => way * (event.shiftKey ? LONG_STEP : STEP));
  mark(Number(x.value || 50) + across, Number(y.value || 50) + down);
});

form.addEventListener("input", show);
show();
