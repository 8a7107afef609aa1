package computejob

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

const apiPath = "/api/resources/computejob/v1"

// URL gives the URL that a resource's name is appended to. Its errors do not quote the endpoint, which may hold a secret.
func URL(endpoint string) (string, error) {
	endpoint = strings.TrimSpace(endpoint)
	if endpoint == "" {
		return "", errors.New("endpoint: is missing or empty; set it to CloudVision's address, such as https://www.arista.io")
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	parsed, err := url.Parse(endpoint)
	switch {
	case err != nil || parsed.Hostname() == "" || strings.HasSuffix(parsed.Host, ":"):
		return "", errors.New("endpoint: must be a host or a URL, such as https://www.arista.io")
	case parsed.Scheme != "https" && parsed.Scheme != "http":
		return "", fmt.Errorf("endpoint: the scheme must be https or http, not %q", parsed.Scheme)
	case parsed.User != nil || strings.ContainsAny(endpoint, "?#"):
		return "", errors.New("endpoint: must have no user name, query or fragment")
	}
	return strings.TrimSuffix(strings.TrimRight(parsed.String(), "/"), apiPath) + apiPath + "/", nil
}
