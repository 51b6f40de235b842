// Values as people read them.

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const json = (value) => JSON.stringify(value, null, 2) ?? "";
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export function bytes(count) {
  if (count < 1000) return `${Math.round(count)} B`;
  const [size, unit] = count < 1e6 ? [count / 1e3, "kB"] : [count / 1e6, "MB"];
  return `${Number(size.toFixed(size < 100 ? 1 : 0))} ${unit}`;
}

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (time) => format.format(new Date(time));
};
export const day = formatter({ dateStyle: "medium" });
export const clock = formatter({ timeStyle: "medium", hourCycle: "h23" });
export const moment = formatter({
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

export function ago(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : day(time);
}

export function scoreValue({ name, value }) {
  if (name === "loops") return number(value);
  if (name === "state_growth") return `${bytes(value)} / turn`;
  return name === "repeat_question_rate" ? `${Math.round(value * 100)}%` : value.toFixed(2);
}

export const grade = (score) => (score >= 0.8 ? "good" : score >= 0.6 ? "fair" : "poor");
export const flagsOf = (session) => session.scores.filter((score) => score.flagged);
