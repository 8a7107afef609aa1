package jobrules

import "slices"

// This file has the operations on sorted sets. None changes its arguments, but for sortedSet.

func contains(sorted []string, item string) bool {
	_, found := slices.BinarySearch(sorted, item)
	return found
}

// sortedSet sorts and compacts items in place.
func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}

// missing gives the items of more that have lacks.
func missing[S ~[]T, T any](have, more S, compare func(a, b T) int) (added S) {
	for _, item := range more {
		if _, found := slices.BinarySearchFunc(have, item, compare); !found {
			added = append(added, item)
		}
	}
	return added
}

// merge joins two sets that have nothing in common. It returns have itself if there is nothing to add.
func merge[S ~[]T, T any](have, added S, compare func(a, b T) int) S {
	if len(added) == 0 {
		return have
	}
	all := make(S, 0, len(have)+len(added))
	for _, item := range added {
		i, _ := slices.BinarySearchFunc(have, item, compare)
		all, have = append(append(all, have[:i]...), item), have[i:]
	}
	return append(all, have...)
}

// union adds the items of more to have, up to MaxItems.
func union[S ~[]T, T any](have, more S, compare func(a, b T) int) (all S, overflowed bool) {
	added := missing(have, more, compare)
	room := max(MaxItems-len(have), 0)
	return merge(have, added[:min(len(added), room)], compare), len(added) > room
}

// difference gives the items that only a has, and those that only b has.
func difference[S ~[]T, T any](a, b S, compare func(a, b T) int) (onlyA, onlyB S) {
	if len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] {
		return nil, nil
	}
	for len(a) > 0 && len(b) > 0 {
		switch order := compare(a[0], b[0]); {
		case order < 0:
			onlyA, a = append(onlyA, a[0]), a[1:]
		case order > 0:
			onlyB, b = append(onlyB, b[0]), b[1:]
		default:
			a, b = a[1:], b[1:]
		}
	}
	return append(onlyA, a...), append(onlyB, b...)
}

// intersect reports whether two sets have an item in common.
func intersect[S ~[]T, T any](a, b S, compare func(a, b T) int) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return slices.ContainsFunc(a, func(item T) bool {
		_, found := slices.BinarySearchFunc(b, item, compare)
		return found
	})
}
