// Find rows by their words, whatever their case, accents and punctuation, and despite a typo.

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const LETTERS = `(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`;
// Initials such as "J. K.", a word with its apostrophes and hyphens, an unspaced letter, or an emoji.
const WORD = new RegExp(
  `(?:\\p{L}\\. ?)+\\p{L}(?=\\.)|${LETTERS}(?:['’ʼ‘-]${LETTERS})*(?:\\+\\+|#)?|[${UNSPACED}]\\p{M}*|[&\\p{So}]`, "gu");
const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", æ: "ae", œ: "oe", ħ: "h", ς: "σ" };
// What a match is worth: the whole word, its start, two letters swapped, another typo, one in the
// first letter, or its inside.
const [WHOLE, START, SWAP, TYPO, FIRST_LETTER, INSIDE] = [1, 0.5, 0.35, 0.3, 0.22, 0.2];

// Fewer rows than this may match by chance, so those with a near spelling follow them.
const FEW_MATCHES = 10;

const folded = (text) => text.toUpperCase().toLowerCase().normalize("NFKD")
  .replace(/\p{Diacritic}(?<=\p{M})/gu, "").replace(/[øłđðþæœħς]/g, (letter) => PLAIN[letter]);

// A word without its punctuation, and then its parts: "Spider-Man" is also "spider" and "man".
const knownForms = new Map([["&", ["and"]]]);
function formsOf(word) {
  if (!knownForms.has(word)) {
    const parts = folded(word).split(/['’ʼ‘ʹʺʻʾʿ. -]+/).filter(Boolean);
    knownForms.set(word, parts.length > 1 ? [parts.join(""), ...parts] : parts);
  }
  return knownForms.get(word);
}

const wordsOf = (text) => text.match(WORD) ?? [];
const termsOf = (text) => wordsOf(text).flatMap((word) => (word.includes("-") ? word.split("-") : word))
  .flatMap((word) => formsOf(word).slice(0, 1));

let rowsByForm = null;
function buildIndex() {
  rowsByForm = new Map();
  for (const row of allRows) {
    for (const word of wordsOf(fields.map((field) => field.cells[row]).join("\n"))) {
      for (const form of formsOf(word)) {
        const rows = rowsByForm.get(form);
        if (!rows) rowsByForm.set(form, [row]);
        else if (rows.at(-1) !== row) rows.push(row);
      }
    }
  }
}

// What `b` is worth for `a` if one letter is added, left out, changed, or swapped with its neighbour.
function typoWorth(a, b) {
  if (Math.abs(a.length - b.length) > 1) return 0;
  let i = 0;
  while (i < a.length && a[i] === b[i]) i += 1;
  const same = (skippedA, skippedB) => a.slice(i + skippedA) === b.slice(i + skippedB);
  if (a[i] === b[i + 1] && a[i + 1] === b[i] && same(2, 2)) return SWAP;
  return same(1, 1) || same(1, 0) || same(0, 1) ? (i ? TYPO : FIRST_LETTER) : 0;
}

function matchesOf(term, allowsTypos) {
  const forgives = allowsTypos && !/\d/.test(term); // a near number is another number
  const worths = new Map();
  for (const form of rowsByForm.keys()) {
    if (form.startsWith(term)) worths.set(form, form === term ? WHOLE : START);
    else if (forgives && term.length > 3 && typoWorth(term, form)) worths.set(form, typoWorth(term, form));
    else if (forgives && term.length > 2 && form.includes(term)) worths.set(form, INSIDE);
  }
  return worths;
}

// The terms of a row's heading, and how many of them come before a subtitle or an author.
const titles = [];
function titleOf(row) {
  const heading = headingOf(row).slice(0, 300);
  return (titles[row] ??= { terms: termsOf(heading), length: termsOf(heading.split(/ ?[/:;=[(|]|\.$/)[0]).length });
}

function titleScore(row, matches) {
  const { terms, length } = titleOf(row);
  const inOrderFrom = (start) => matches.every((worths, i) => worths.has(terms[start + i]));
  const worths = matches.map((own) => Math.max(0, ...terms.map((term) => own.get(term) ?? 0)));
  const isTitle = inOrderFrom(0) && length === matches.length && worths.every((worth) => worth !== START && worth !== FIRST_LETTER);
  const bonus = isTitle ? 3 : inOrderFrom(0) ? 0.4 : terms.some((_, start) => inOrderFrom(start)) ? 0.2 : 0;
  return (worths.reduce((a, b) => a + b) / worths.length) * (0.4 + bonus) - terms.length / 1e4;
}

// Return those of `rows` that have all words of `query`, the best first, and the forms that match.
// The first `nExact` of them needed no typo.
function search(query, rows) {
  const exact = ranked(query, rows, false);
  if (exact.rows.length >= FEW_MATCHES) return { ...exact, nExact: exact.rows.length };
  const near = ranked(query, rows, true);
  return { rows: [...new Set([...exact.rows, ...near.rows])], forms: near.forms, nExact: exact.rows.length };
}

function ranked(query, rows, forgives) {
  if (!rowsByForm) buildIndex();
  const matches = termsOf(query).map((term) => matchesOf(term, forgives));
  const scores = new Float32Array(allRows.length);
  let found = matches.length ? rows : [];
  for (const worths of matches) {
    const best = new Float32Array(allRows.length);
    for (const [form, worth] of worths) for (const row of rowsByForm.get(form)) best[row] = Math.max(best[row], worth);
    found = found.filter((row) => best[row]);
    for (const row of found) scores[row] += best[row];
  }
  for (const row of found) scores[row] += titleScore(row, matches);
  const forms = new Set(matches.flatMap((worths) => [...worths.keys()]));
  return { rows: found.sort((a, b) => scores[b] - scores[a]), forms };
}

// Return `text` as strings and marks.
function marked(text, forms) {
  const pieces = [];
  let done = 0;
  for (const { 0: word, index } of forms ? text.matchAll(WORD) : []) {
    if (!formsOf(word).some((form) => forms.has(form))) continue;
    pieces.push(text.slice(done, index), element("mark", {}, word));
    done = index + word.length;
  }
  return [...pieces, text.slice(done)];
}
