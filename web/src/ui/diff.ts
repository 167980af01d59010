// Compares two texts line by line, and the changed lines word by word.

import { diffArrays } from "diff";

/** A part of a line, which is `changed` if the other side's line lacks it. */
export interface Piece {
  text: string;
  changed: boolean;
}

export interface DiffLine {
  number: number;
  pieces: Piece[];
}

/** A row of a side-by-side comparison. A side is missing where a line was only added or only removed. */
export interface DiffRow {
  before?: DiffLine;
  after?: DiffLine;
  changed: boolean;
}

const MAX_EDITS = 1000; // Beyond this, everything counts as changed.

/** Returns the positions in `a` and `b` of a longest common subsequence. */
export function commonItems(a: string[], b: string[]): [number, number][] {
  const pairs: [number, number][] = [];
  let [i, j] = [0, 0];
  for (const { added, removed, count } of diffArrays(a, b, { maxEditLength: MAX_EDITS }) ?? []) {
    if (added) j += count;
    else if (removed) i += count;
    else for (let left = count; left > 0; left--) pairs.push([i++, j++]);
  }
  return pairs;
}

const wordsOf = (line: string) => line.match(/\d+\.\d+|[\p{L}\p{N}_]+|\s+|./gsu) ?? [];

function piecesOf(words: string[], kept: number[]): Piece[] {
  const pieces: Piece[] = [];
  const unchanged = new Set(kept);
  for (const [index, text] of words.entries()) {
    const [last, changed] = [pieces.at(-1), !unchanged.has(index)];
    if (last?.changed === changed) last.text += text;
    else pieces.push({ text, changed });
  }
  return pieces;
}

/** Splits two texts into the pieces that they share and those that they do not. */
export function diffWords(before: string, after: string): [Piece[], Piece[]] {
  const [old, now] = [wordsOf(before), wordsOf(after)];
  const common = commonItems(old, now);
  const kept = (side: 0 | 1) => common.map((pair) => pair[side]);
  return [piecesOf(old, kept(0)), piecesOf(now, kept(1))];
}

/** Lines that differ only in their indentation count as equal. */
export function diffRows(beforeText: string, afterText: string): DiffRow[] {
  const [before, after] = [beforeText.trim().split(/\r?\n/), afterText.trim().split(/\r?\n/)];
  const whole = (lines: string[], index: number) => ({
    number: index + 1,
    pieces: [{ text: lines[index] ?? "", changed: false }],
  });
  function replaced(i: number, j: number): DiffRow {
    const [old, now] = diffWords(before[i] ?? "", after[j] ?? "");
    return { before: { number: i + 1, pieces: old }, after: { number: j + 1, pieces: now }, changed: true };
  }
  const trimmed = (lines: string[]) => lines.map((line) => line.trim());
  const rows: DiffRow[] = [];
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of [
    ...commonItems(trimmed(before), trimmed(after)),
    [before.length, after.length] as const,
  ]) {
    while (i < nextI && j < nextJ) rows.push(replaced(i++, j++));
    while (i < nextI) rows.push({ before: whole(before, i++), changed: true });
    while (j < nextJ) rows.push({ after: whole(after, j++), changed: true });
    if (i < before.length) rows.push({ before: whole(before, i++), after: whole(after, j++), changed: false });
  }
  return rows;
}
