package moment

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/fabricjobs/otelcol-cloudvision/internal/pasted"
)

// Zone reads a zone's name in any letter case, an offset such as UTC+1, or an abbreviation that has one meaning. It gives UTC for "".
// It refuses "Local", the server's zone, which the asker cannot know.
func Zone(name string) (*time.Location, error) {
	if name = pasted.Text(name); name == "" {
		return time.UTC, nil
	}
	if zone := namedZone(name); zone != nil {
		return zone, nil
	}
	zones := abbreviatedZones(name)
	if len(zones) != 1 {
		return nil, fmt.Errorf("%.60q is no time zone, or stands for several; write UTC, UTC+1, or a name such as Europe/Berlin", name)
	}
	return zones[0], nil
}

// zonesOf gives the zones that a word beside a time can stand for. People write CET or PST all year, so in summer that is either of two.
func zonesOf(word string, now time.Time) []*time.Location {
	if own, offset := now.Zone(); strings.EqualFold(own, word) {
		return []*time.Location{time.FixedZone(own, offset), now.Location()}
	}
	place := map[string]string{
		"EST": "America/New_York", "CST": "America/Chicago", "MST": "America/Denver", "PST": "America/Los_Angeles", "AKST": "America/Anchorage",
		"AEST": "Australia/Sydney", "ACST": "Australia/Adelaide", "NZST": "Pacific/Auckland",
	}[strings.ToUpper(word)]
	zones := abbreviatedZones(word)
	if zone := namedZone(cmp.Or(place, word)); zone != nil {
		zones = append(zones, zone)
	}
	return zones
}

var (
	offsetPattern = regexp.MustCompile(`(?i)^(?:utc|gmt)?([+-])(\d\d?)(?::?([0-5]\d))?$`)
	wordOfAName   = regexp.MustCompile(`[a-z]+`)
)

// namedZone gives nil for what is neither an offset nor in the zone database.
func namedZone(name string) *time.Location {
	const mostHours = 14
	if match := offsetPattern.FindStringSubmatch(name); match != nil && number(match[2]) <= mostHours {
		hours, minutes := number(match[2]), number(match[3])
		return time.FixedZone(fmt.Sprintf("UTC%s%02d:%02d", match[1], hours, minutes), number(match[1]+"1")*(hours*60+minutes)*60)
	}
	if strings.EqualFold(name, "Z") {
		return time.UTC
	}
	// The database cannot be listed, so a name is tried in the letter case that nearly all of its names have.
	usual := wordOfAName.ReplaceAllStringFunc(strings.ToLower(name), func(word string) string {
		switch word {
		case "of", "es", "au":
			return word
		case "us", "utc", "gmt":
			return strings.ToUpper(word)
		}
		return strings.ToUpper(word[:1]) + word[1:]
	})
	for _, spelling := range []string{usual, strings.ToUpper(name), name} {
		if zone, err := time.LoadLocation(spelling); err == nil && zone != time.Local {
			return zone
		}
	}
	return nil
}

// abbreviatedZones gives a zone for each offset that a common abbreviation stands for.
func abbreviatedZones(word string) (zones []*time.Location) {
	name := strings.ToUpper(word)
	for _, hours := range map[string][]float64{
		"WET": {0}, "WEST": {1}, "BST": {1}, "CET": {1}, "CEST": {2}, "EET": {2}, "EEST": {3}, "MSK": {3}, "SAST": {2}, "IDT": {3},
		"EST": {-5}, "EDT": {-4}, "CDT": {-5}, "MST": {-7}, "MDT": {-6}, "PST": {-8}, "PDT": {-7}, "AKST": {-9}, "AKDT": {-8}, "HST": {-10},
		"HKT": {8}, "SGT": {8}, "JST": {9}, "KST": {9}, "AWST": {8}, "ACST": {9.5}, "ACDT": {10.5}, "AEST": {10}, "AEDT": {11}, "NZST": {12}, "NZDT": {13},
		"CST": {-6, 8}, "IST": {5.5, 2, 1}, "AST": {-4, 3},
	}[name] {
		zones = append(zones, time.FixedZone(name, int(hours*3600)))
	}
	return zones
}
