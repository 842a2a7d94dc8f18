// Searching the games of a file.

// Letters that Unicode does not take apart into a plain letter and an accent.
const PLAIN = { ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe", ß: "ss" };

function wordsOf(text) {
  const plain = text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/[øłđıæœß]/g, (letter) => PLAIN[letter]);
  return plain.match(/[\p{L}\p{N}]+/gu) ?? [];
}

// A game with its number in the file, and the words by which it is found.
export function indexed(game, index) {
  const { tags, transcript, ending } = game;
  const names = [tags.Black, tags.White].filter(Boolean).map(wordsOf);
  const text = wordsOf([index + 1, ...Object.values(tags), transcript, ending].join(" ")).join(" ");
  return { ...game, number: index + 1, names, text: ` ${text} ` };
}

// The games that hold every word of the query. Those that it names by player come first.
export function find(games, query) {
  const words = wordsOf(query);
  if (!words.length) return games;
  const areAmong = (others) => words.every((word) => others.includes(word));
  // A number must match whole, since every transcript holds a 1.
  const parts = words.map((word) => (/^\d+$/.test(word) ? ` ${word} ` : word));
  const areWithin = (text) => parts.every((part) => text.includes(part));
  const ranks = [
    (game) => String(game.number) === query.trim(),
    (game) => game.names.some((name) => name.length === words.length && areAmong(name)),
    (game) => game.names.some(areAmong),
    (game) => areAmong(game.names.flat()),
    (game) => areWithin(` ${game.names.flat().join(" ")} `),
    () => true,
  ];
  const found = ranks.map(() => []);
  for (const game of games.filter(({ text }) => areWithin(text))) found[ranks.findIndex((fits) => fits(game))].push(game);
  return found.flat();
}
