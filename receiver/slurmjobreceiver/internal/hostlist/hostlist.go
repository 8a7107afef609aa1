// Package hostlist expands Slurm's lists of nodes, such as "gpu[008-010],login".
package hostlist

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// These bound what a few bytes can expand to. Slurm itself takes no longer range.
const (
	MaxHosts     = 1 << 16
	maxNameBytes = 255
)

var errTooMany = fmt.Errorf("has more than %d nodes", MaxHosts)

// Expand gives the names in the order of the list, with its repeats.
func Expand(list string) (hosts []string, err error) {
	inBrackets := false
	for start, i := 0, 0; i <= len(list); i++ {
		if i < len(list) && (inBrackets || list[i] != ',' && list[i] != ' ') {
			inBrackets = list[i] == '[' || inBrackets && list[i] != ']'
			continue
		}
		if i > start {
			names, err := expandPattern(list[start:i], MaxHosts-len(hosts))
			if err != nil {
				return nil, fmt.Errorf("the list of nodes %.60q %w", list, err)
			}
			hosts = append(hosts, names...)
		}
		start = i + 1
	}
	return hosts, nil
}

// expandPattern takes one item of a list. With several brackets, as in "r[1-2]n[01-02]", it gives every combination.
func expandPattern(pattern string, room int) ([]string, error) {
	names := []string{""}
	for pattern != "" {
		text, rest, opens := strings.Cut(pattern, "[")
		ranges, rest, closes := strings.Cut(rest, "]")
		if opens != closes || strings.Contains(text, "]") {
			return nil, errors.New("has a bracket without its partner")
		}
		numbers := []string{""}
		if opens {
			var err error
			if numbers, err = expandRanges(ranges); err != nil {
				return nil, err
			}
		}
		if len(numbers) > room/len(names) {
			return nil, errTooMany
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				if len(name)+len(text)+len(number) > maxNameBytes {
					return nil, fmt.Errorf("has a name of more than %d bytes", maxNameBytes)
				}
				longer = append(longer, name+text+number)
			}
		}
		names, pattern = longer, rest
	}
	return names, nil
}

// expandRanges takes what is between two brackets. The first number of each range sets its padding.
func expandRanges(ranges string) (numbers []string, err error) {
	for span := range strings.SplitSeq(ranges, ",") {
		firstText, lastText, isRange := strings.Cut(span, "-")
		if !isRange {
			lastText = firstText
		}
		first, firstErr := strconv.ParseUint(firstText, 10, 63)
		last, lastErr := strconv.ParseUint(lastText, 10, 63)
		switch {
		case firstErr != nil || lastErr != nil || last < first || len(firstText) > maxNameBytes:
			return nil, fmt.Errorf("has %.20q, which is no range", span)
		case last-first >= uint64(MaxHosts-len(numbers)):
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(firstText), n))
		}
	}
	return numbers, nil
}
