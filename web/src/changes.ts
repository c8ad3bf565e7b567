import type { Change, Entry, EntryFields, Region } from "./types";

/** Put `item`, or nothing, in place of the item `id`, or after `previous` if that is given. */
function placeItem<Id, Item extends { id: Id }>(
  items: Item[],
  id: Id,
  item: Item | null,
  previous?: Id | null,
): Item[] {
  const others = items.filter((other) => other.id !== id);
  const previousIndex = others.findIndex((other) => other.id === previous);
  const oldIndex = items.findIndex((other) => other.id === id);
  const index =
    previous === null || previousIndex >= 0
      ? previousIndex + 1
      : oldIndex >= 0
        ? oldIndex
        : others.length;
  return item ? others.toSpliced(index, 0, item) : others;
}

export function applyChanges(regions: Region[], changes: Change[]): Region[] {
  return changes.reduce(
    (result, { id, after, previous }) => placeItem(result, id, after, previous),
    regions,
  );
}

export function applyEntryFields(entries: Entry[], id: string, fields: EntryFields): Entry[] {
  const entry = entries.find((other) => other.id === id);
  const updated = entry && !fields.isRemoved ? { ...entry, name: fields.name ?? entry.name } : null;
  return placeItem(entries, id, updated, fields.previous);
}

export function getPreviousId<Id>(items: { id: Id }[], id: Id): Id | null {
  return items[items.findIndex((item) => item.id === id) - 1]?.id ?? null;
}

/** Return the changes that undo `changes`, which apply to `regions`. */
export function invertChanges(regions: Region[], changes: Change[]): Change[] {
  const inverse: Change[] = [];
  for (const change of changes) {
    const hasMoved = !change.after || change.previous !== undefined;
    const previous = hasMoved ? getPreviousId(regions, change.id) : undefined;
    inverse.unshift({ id: change.id, before: change.after, after: change.before, previous });
    regions = applyChanges(regions, [change]);
  }
  return inverse;
}
