package page

import (
	"net/url"
	"strconv"
)

// part is what one answer has of a list that may be too long for one. A view pages within it, and links to the other parts.
type part struct {
	Noun                  string
	Before, Listed, After int
	// AtLeast is set if there may be more than After.
	AtLeast           bool
	FirstURL, NextURL string
}

// Cut says that some of the list is left out.
func (p part) Cut() bool { return p.Before > 0 || p.After > 0 }

// Total is 0 for a part past the end of the list, which says nothing of its length.
func (p part) Total() int {
	if p.Listed+p.After == 0 {
		return 0
	}
	return p.Before + p.Listed + p.After
}

// linked adds the links. They forget the list's page, and the other parameters that count within a part.
func (p part) linked(r *request, offsetParam string, pages paging, others ...string) part {
	drop := append([]string{offsetParam, pages.param}, others...)
	p.FirstURL = r.without(drop...) + "#" + pages.anchor
	p.NextURL = r.change(url.Values{offsetParam: {strconv.Itoa(p.Before + p.Listed)}}, drop...) + "#" + pages.anchor
	return p
}
