// Keeps one random token in this browser, so that a reload or a second tab is not a second voter.
export default function ({ data: [offered, known], setStateValue }) {
  const name = "precision-lab-voter";
  let token = known || offered;
  try {
    token = localStorage[name] ??= token;
  } catch {} // a browser that blocks storage may still vote
  if (token !== known) setStateValue("token", token);
}
