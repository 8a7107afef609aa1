package moment

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This file reads a time of day with the date, weekday and zone around it. The libraries that guess a layout skip the words that they
// do not know, such as a zone, so the words are sorted here and the standard library reads the date.

var (
	compactISO = regexp.MustCompile(`^(\d{8}T\d\d)(\d\d)(\d\d)`)
	// joinedClock is what ISO 8601 and Apache put between the date and the time.
	joinedClock = regexp.MustCompile(`(\d)[Tt_](\d\d:)|(/\d{4}):(\d\d:)`)
	// clockPattern captures the hour, then the minute, second, fraction and A or P of a 12-hour time, then the first three of a 24-hour time.
	clockPattern = regexp.MustCompile(`(?i)(?:^| )(\d\d?)(?:(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)? ?([ap])\.?m\b\.?|:(\d\d)(?::(\d\d)(?:[.,:](\d{1,9}))?)?)`)
	// dateWithExtras is an ordinal such as 31st, a date as klog writes it after the severity, or a month such as Jan. or Sept.
	dateWithExtras = regexp.MustCompile(`(?i)^(\d\d?)(?:st|nd|rd|th)$|^[IWEF](\d{4})$|^(sep)t\.?$|^([a-z]{3})\.$`)
	abbreviation   = regexp.MustCompile(`^[A-Z]{3,5}$`)
	offsetFollows  = regexp.MustCompile(`^ \(UTC[+-]`)
	// spacedOffset is UTC +1, which is one zone.
	spacedOffset = regexp.MustCompile(`(?i)\b(utc|gmt) ([+-]\d\d?(?::\d\d)?)\b`)
)

// stamp is the words of a time, by what each says.
type stamp struct {
	clock    time.Duration
	date     []string
	weekdays []time.Weekday
	// zones has, for each word that names a zone, those that it can stand for.
	zones [][]*time.Location
}

func parseCalendar(text string, now time.Time) ([]time.Time, error) {
	s, err := readStamp(text, now)
	if err != nil {
		return nil, err
	}
	var readings []time.Time
	for _, zone := range s.zonesMeant(now) {
		days, err := s.days(now.In(zone))
		if err != nil {
			return nil, err
		}
		for _, day := range days {
			if slices.ContainsFunc(s.weekdays, func(weekday time.Weekday) bool { return weekday != day.Weekday() }) {
				return nil, fmt.Errorf("%s is a %s", day.Format(time.DateOnly), day.Weekday())
			}
			readings = append(readings, instants(day.Add(s.clock), zone)...)
		}
	}
	if len(readings) == 0 {
		return nil, errors.New("the clocks skipped it")
	}
	readings = slices.DeleteFunc(readings, func(at time.Time) bool { return !s.zonesAllow(at) })
	if len(readings) == 0 {
		return nil, errors.New("its zones disagree")
	}
	slices.SortStableFunc(readings, time.Time.Compare)
	return slices.CompactFunc(readings, time.Time.Equal), nil
}

func readStamp(text string, now time.Time) (s stamp, err error) {
	const longest = 100
	if len(text) > longest {
		return s, errors.New("it is too long")
	}
	// Some switches mark a clock that is not synchronised with an asterisk.
	text = spacedOffset.ReplaceAllString(strings.Trim(text, "[]*: "), "$1$2")
	text = joinedClock.ReplaceAllString(compactISO.ReplaceAllString(text, "$1:$2:$3"), "$1$3 $2$4")
	match := clockPattern.FindStringSubmatch(text)
	if match == nil {
		return s, errors.New("it has no time of day")
	}
	hour, minute, second := number(match[1]), number(match[2]+match[6]), number(match[3]+match[7])
	before, after, _ := strings.Cut(text, match[0])
	half := strings.ToLower(match[5])
	if hour > 23 || minute > 59 || second > 59 || half != "" && (hour == 0 || hour > 12) || strings.IndexAny(after, "0123456789") == 0 {
		return s, errors.New("a day has no such time")
	}
	if half != "" {
		hour = hour%12 + 12*strings.Count(half, "p")
	}
	s.clock = time.Duration((hour*60+minute)*60+second)*time.Second + time.Duration(nanoseconds(match[4]+match[8]))

	words := strings.FieldsFunc(before+" "+after, func(r rune) bool { return strings.ContainsRune(" ,()", r) })
	for _, word := range words {
		weekday, isWeekday := readWeekday(word)
		switch zones := zonesOf(word, now); {
		case isWeekday:
			s.weekdays = append(s.weekdays, weekday)
		case strings.EqualFold(word, "at"):
		case zones == nil && abbreviation.MatchString(word) && offsetFollows.MatchString(strings.TrimPrefix(after, " "+word)):
			// Format writes the abbreviation of any zone, and then its offset.
		case zones != nil:
			s.zones = append(s.zones, zones)
		default:
			s.date = append(s.date, dateWithExtras.ReplaceAllString(word, "$1$2$3$4"))
		}
	}
	return s, nil
}

func readWeekday(word string) (time.Weekday, bool) {
	for day := range time.Weekday(7) {
		if name := day.String(); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) {
			return day, true
		}
	}
	return 0, false
}

// days gives each date that the stamp can mean, as midnight in UTC.
func (s stamp) days(now time.Time) (days []time.Time, err error) {
	now = now.Add(skew)
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	hour, minute, second := now.Clock()
	passed := func(day time.Time) bool {
		return day.Before(today) || day.Equal(today) && s.clock <= time.Duration((hour*60+minute)*60+second)*time.Second
	}
	date := strings.Join(s.date, " ")
	switch lower := strings.ToLower(date); {
	case date == "" && s.weekdays != nil:
		day := today
		for day.Weekday() != s.weekdays[0] || !passed(day) {
			day = day.AddDate(0, 0, -1)
		}
		return []time.Time{day}, nil
	case lower == "today" || date == "" && passed(today):
		return []time.Time{today}, nil
	case lower == "yesterday" || date == "":
		return []time.Time{today.AddDate(0, 0, -1)}, nil
	}
	for _, layout := range []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "1/2/2006", "2/1/2006", "2-Jan-2006", "2/Jan/2006",
		"Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "2006 Jan 2",
	} {
		if day, err := time.Parse(layout, date); err == nil {
			days = append(days, day)
		}
	}
	const yearsBetweenLeapDays = 8
	for _, layout := range []string{"Jan 2", "January 2", "2 Jan", "2 January", "0102"} {
		for year := today.Year(); days == nil && year >= today.Year()-yearsBetweenLeapDays; year-- {
			if day, err := time.Parse("2006|"+layout, fmt.Sprint(year, "|", date)); err == nil && passed(day) {
				days = append(days, day)
			}
		}
	}
	if days == nil {
		return nil, fmt.Errorf("%.40q is no date or zone", date)
	}
	return days, nil
}

// zonesMeant gives the zones that the stamp's last zone can stand for, or else the asker's.
func (s stamp) zonesMeant(now time.Time) []*time.Location {
	if len(s.zones) == 0 {
		return []*time.Location{now.Location()}
	}
	return s.zones[len(s.zones)-1]
}

// zonesAllow reports whether each zone that the stamp names can have the offset of the time.
func (s stamp) zonesAllow(at time.Time) bool {
	return !slices.ContainsFunc(s.zones, func(zones []*time.Location) bool {
		return !slices.ContainsFunc(zones, func(zone *time.Location) bool { return offsetOf(at.In(zone)) == offsetOf(at) })
	})
}

// instants gives the moments at which the zone's clocks show the time, which is given in UTC: none, one or, when the clocks go back, two.
func instants(wall time.Time, zone *time.Location) (all []time.Time) {
	for _, days := range []int{-1, 1} {
		offset := offsetOf(wall.AddDate(0, 0, days).In(zone))
		if at := wall.Add(-time.Duration(offset) * time.Second).In(zone); offsetOf(at) == offset {
			all = append(all, at)
		}
	}
	return all
}

func offsetOf(at time.Time) int {
	_, offset := at.Zone()
	return offset
}
