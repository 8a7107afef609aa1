package portname

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	// portPattern has numbers with slashes between them, or a usual word and then a number. Free text such as gpu-1 has neither.
	portPattern = regexp.MustCompile(`(?i)^(?:(?:\d*[a-z][a-z-]* ?)?\d+(?:/\d+)+|(?:[a-z-]*ethernet|eth?|etp|swp|port|en[ops]|[gx]e) ?\d+)[\w:./]*$`)
	// kindAndNumber captures "Et" and "12/1" of Et12/1, and "100GE" and "1/0/1" of 100GE1/0/1.
	kindAndNumber = regexp.MustCompile(`^(\d*[A-Za-z][A-Za-z -]*?)[ -]*(\d.*)$`)
	// wholeKind is a word that a switch may send a short form of.
	wholeKind = regexp.MustCompile(`(?i)^(?:[a-z-]*(?:ethernet|gige)|management|port-channel)$`)
)

// IsPortName reports whether text looks like what a switch calls a port, and not like what a person wrote about one.
func IsPortName(text string) bool { return portPattern.MatchString(text) }

// Fit is how well a text names a port. A better fit is greater.
type Fit int

// The fits.
const (
	NoFit Fit = iota
	// ShortForm is a guess, such as Et12/1 for Ethernet12/1.
	ShortForm
	ExactAlias
	ExactName
)

// FitPort compares a text with a port's name and its alias, which may be empty.
func FitPort(text, name, alias string) Fit {
	switch {
	case strings.EqualFold(text, name):
		return ExactName
	case alias != "" && strings.EqualFold(text, alias):
		return ExactAlias
	}
	typed, own, other := splitPort(text), splitPort(name), splitPort(alias)
	// SONiC's Eth8 is also Ethernet28, so Ethernet8 is no long form of that port's name.
	speaksOfAlias := len(typed.kind) > len(own.kind) && strings.EqualFold(typed.kind, other.kind)
	if typed.shortFormOf(own) && !speaksOfAlias || IsPortName(alias) && typed.shortFormOf(other) {
		return ShortForm
	}
	return NoFit
}

// BestFits keeps the items that fit best, if any fits at all.
func BestFits[T any](items []T, fit func(T) Fit) (best []T) {
	most := ShortForm
	for _, item := range items {
		if f := fit(item); f > most {
			most, best = f, []T{item}
		} else if f == most {
			best = append(best, item)
		}
	}
	return best
}

type port struct{ kind, number string }

// splitPort drops the unit that Junos adds to a physical port's name.
func splitPort(name string) port {
	name = strings.TrimSuffix(name, ".0")
	if match := kindAndNumber.FindStringSubmatch(name); match != nil {
		return port{match[1], match[2]}
	}
	return port{number: name}
}

// shortFormOf also holds the other way round for a usual word, as some switches send a short form or only a number.
// SR Linux writes ethernet-1/5 as e1-5.
func (p port) shortFormOf(other port) bool {
	isLongForm := wholeKind.MatchString(p.kind) && abbreviates(other.kind, p.kind)
	if other.kind == "" {
		// A VLAN or a trunk may have the same single number as a port.
		isLongForm = strings.Contains(other.number, "/") || strings.EqualFold(p.kind, "port") || abbreviates(p.kind, "ethernet")
	}
	return strings.EqualFold(strings.ReplaceAll(p.number, "-", "/"), strings.ReplaceAll(other.number, "-", "/")) && (abbreviates(p.kind, other.kind) || isLongForm)
}

// abbreviates takes the start of a kind or of its capitals: Gi or GE for GigabitEthernet, and FH for FourHundredGigE.
func abbreviates(short, kind string) bool {
	capitals := strings.Map(func(r rune) rune {
		if unicode.IsLower(r) || r == '-' {
			return -1
		}
		return r
	}, kind)
	// H3C has two short forms of its own.
	spelt := map[string]string{"XGE": "Ten-GigabitEthernet", "WGE": "Twenty-FiveGigE"}[strings.ToUpper(short)]
	return hasPrefixFold(kind, short) || hasPrefixFold(capitals, short) || strings.EqualFold(kind, spelt) && spelt != ""
}
