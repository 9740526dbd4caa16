// A waiting phone asks for nothing, so it would not notice that its network had changed.
const check = () => document.hidden || window.precisionLab?.checkConnection();
let timer;

// Keeps one random token in this browser, so that a reload or a second tab is not a second voter.
export default function ({ data: [offered, known], setStateValue }) {
  const name = "precision-lab-voter";
  let token = known || offered;
  try {
    token = localStorage[name] ??= token;
  } catch {} // a browser that blocks storage may still vote
  if (token !== known) setStateValue("token", token);

  clearInterval(timer);
  timer = setInterval(check, 15_000);
  document.addEventListener("visibilitychange", check);
  return () => {
    clearInterval(timer);
    document.removeEventListener("visibilitychange", check);
  };
}
