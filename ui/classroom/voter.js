// Keeps one random token in this browser, so that a reload or a second tab is not a second voter.
export default function ({ data, setStateValue }) {
  const name = "precision-lab-voter";
  if (!localStorage.getItem(name)) localStorage.setItem(name, data[0]);
  const kept = localStorage.getItem(name);
  if (kept !== data[0]) setStateValue("token", kept);
}
