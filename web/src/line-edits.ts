/** Pure functions from a line to the edited line. */

import { getBoundingBox, getEdges, interpolatePoint, joinBoxes } from "./geometry";
import type { Line, Point, Word } from "./types";

export const splitWords = (text: string): string[] => text.split(/\s+/).filter(Boolean);

/** Words that are not retyped keep their boxes, their confidence and their alternatives. */
export function replaceText<Edited extends Line>(
  line: Edited,
  text: string,
  isRightToLeft: boolean,
): Edited {
  const [oldWords, texts] = [line.words ?? [], splitWords(text)];
  const limit = Math.min(oldWords.length, texts.length);
  let [prefixCount, suffixCount] = [0, 0];
  while (prefixCount < limit && oldWords[prefixCount]!.text === texts[prefixCount]) prefixCount++;
  while (
    prefixCount + suffixCount < limit &&
    oldWords.at(-1 - suffixCount)!.text === texts.at(-1 - suffixCount)
  ) {
    suffixCount++;
  }
  if (prefixCount + suffixCount === oldWords.length && texts.length > oldWords.length) {
    // An inserted word shares the ink of its neighbor.
    if (prefixCount) prefixCount--;
    else if (suffixCount) suffixCount--;
  }
  const replaced = oldWords.slice(prefixCount, oldWords.length - suffixCount);
  const typed = placeWords(
    texts.slice(prefixCount, texts.length - suffixCount),
    replaced,
    isRightToLeft,
  );
  const words = oldWords.toSpliced(prefixCount, replaced.length, ...typed);
  const confidence = words.reduce((sum, word) => sum + word.confidence / words.length, 0) || 1;
  return {
    ...line,
    text,
    words,
    confidence,
    latex: undefined,
    children: undefined,
    embedded: undefined,
  };
}

function placeWords(texts: string[], replaced: Word[], isRightToLeft: boolean): Word[] {
  if (!replaced.length) return [];
  if (texts.length === replaced.length) {
    return replaced.map((word, index) =>
      word.text === texts[index]
        ? word
        : { ...word, text: texts[index]!, confidence: 1, alternatives: [] },
    );
  }
  const drawn = isRightToLeft ? replaced.toReversed() : replaced;
  const [start, end] = [drawn[0]!.baseline?.[0], drawn.at(-1)!.baseline?.at(-1)];
  const bbox = joinBoxes(replaced.map((word) => word.bbox));
  return texts.map((text, index) => {
    const position = isRightToLeft ? texts.length - 1 - index : index;
    const baseline =
      start &&
      end &&
      [0, 1].map((step) => interpolatePoint(start, end, (position + step) / texts.length));
    return { text, bbox, confidence: 1, baseline };
  });
}

export function confirmLine<Edited extends Line>(line: Edited): Edited {
  return {
    ...line,
    confidence: 1,
    words: line.words?.map((word) => ({ ...word, confidence: 1 })),
    rows: line.rows?.map((row) => row.map((cell) => cell && confirmLine(cell))),
    children: line.children?.map(confirmLine),
  };
}

/** Split at the character `offset`. The outline is cut between the words, or else in proportion. */
export function splitLine<Edited extends Line>(
  line: Edited,
  offset: number,
  rotation: number,
  isRightToLeft: boolean,
): [Edited, Edited] {
  const [head, tail] = [line.text.slice(0, offset).trim(), line.text.slice(offset).trim()];
  const { words = [] } = replaceText(line, `${head} ${tail}`, isRightToLeft);
  const headCount = splitWords(head).length;
  const edges = getEdges(line, rotation);
  const [[startX, startY], [endX, endY]] = [edges[0]![1], edges.at(-1)![1]];
  const project = ([x, y]: Point) =>
    ((x - startX) * (endX - startX) + (y - startY) * (endY - startY)) /
    (Math.hypot(endX - startX, endY - startY) ** 2 || 1);
  const boundary = words[headCount]?.baseline?.at(isRightToLeft ? -1 : 0);
  const textFraction = offset / line.text.length;
  const fraction = boundary ? project(boundary) : isRightToLeft ? 1 - textFraction : textFraction;
  const cut = (points: Point[], isLeft: boolean): Point[] => {
    const position = Math.min(Math.max(fraction, 0.02), 0.98) * (points.length - 1);
    const index = Math.floor(position);
    const point = interpolatePoint(points[index]!, points[index + 1]!, position - index).map(
      Math.round,
    ) as Point;
    return isLeft ? [...points.slice(0, index + 1), point] : [point, ...points.slice(index + 1)];
  };
  const createPart = (text: string, partWords: Word[], isLeft: boolean): Edited => {
    const [top, bottom] = [0, 1].map((side) =>
      cut(
        edges.map((edge) => edge[side]!),
        isLeft,
      ),
    );
    const polygon = [...top!, ...bottom!.reverse()];
    const baseline = line.baseline?.length ? cut(line.baseline, isLeft) : undefined;
    return {
      ...line,
      text,
      words: partWords,
      polygon,
      baseline,
      bbox: getBoundingBox(polygon),
      latex: undefined,
    };
  };
  return [
    createPart(head, words.slice(0, headCount), !isRightToLeft),
    createPart(tail, words.slice(headCount), isRightToLeft),
  ];
}

export function mergeLines<Edited extends Line>(
  first: Edited,
  second: Line,
  isRightToLeft: boolean,
): Edited {
  const [left, right] = isRightToLeft ? [second, first] : [first, second];
  const hasOutlines =
    left.polygon?.length && right.polygon?.length && left.baseline && right.baseline;
  const text = `${first.text} ${second.text}`.trim();
  const words = [...(first.words ?? []), ...(second.words ?? [])];
  return {
    ...first,
    text,
    bbox: joinBoxes([first.bbox, second.bbox]),
    words: words.length === splitWords(text).length ? words : [],
    baseline: hasOutlines ? [...left.baseline!, ...right.baseline!] : undefined,
    polygon: hasOutlines
      ? left.polygon!.toSpliced(left.polygon!.length / 2, 0, ...right.polygon!)
      : undefined,
    latex: undefined,
  };
}
