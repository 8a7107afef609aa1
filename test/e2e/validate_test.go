package e2e_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const secretToken = "secret-token"

// validate runs the command on the shipped configuration, with only the variables that it asks for, less one.
func validate(t *testing.T, unset string, overrides ...string) (string, error) {
	t.Helper()
	checkout := suite.Checkout(t)
	args := []string{"validate", "--config=" + checkout.Path(lab.CollectorConfig)}
	for _, override := range overrides {
		args = append(args, "--config=yaml:"+override)
	}
	cmd := exec.CommandContext(t.Context(), checkout.Path(lab.CollectorBinary), args...)
	cmd.Env = slices.DeleteFunc([]string{"CV_ENDPOINT=localhost", "CV_TOKEN=" + secretToken, "CV_LOCATION=west"},
		func(variable string) bool { return strings.HasPrefix(variable, unset+"=") })
	output, err := cmd.CombinedOutput()
	assert.NotContains(t, string(output), secretToken)
	return string(output), err
}

func TestShippedConfigNeedsOnlyThreeVariables(t *testing.T) {
	t.Parallel()
	output, err := validate(t, "")
	assert.NoError(t, err)
	assert.Empty(t, output)
}

func TestValidateNamesTheSettingOfAMissingVariable(t *testing.T) {
	t.Parallel()
	for variable, key := range map[string]string{"CV_TOKEN": "token", "CV_ENDPOINT": "endpoint", "CV_LOCATION": "location"} {
		t.Run(variable, func(t *testing.T) {
			output, err := validate(t, variable)
			require.Error(t, err, output)
			assert.Regexp(t, `(?s)exporters::cloudvision.*\b`+key+`\b`, output)
		})
	}
}

func TestValidateNamesTheKeyOfEveryBadSetting(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{
		"receivers::k8s_job::auth_type: password",
		"receivers::k8s_job::namespaces: [Not_A_Name]",
		"receivers::k8s_job::group_by: colour",
		"receivers::k8s_job::kinds: [{group: example.com}]",
		"receivers::k8s_job::labels: ['not a key']",
		"receivers::k8s_job::honor_annotations: perhaps",
		"receivers::k8s_job::networks::include: ['[']",
		"receivers::k8s_job::networks::exclude: ['']",
		"receivers::k8s_job::networks::dra_drivers: {a: b}",
		"receivers::k8s_job::accelerators: ['[']",
		"receivers::k8s_job::nic_details: perhaps",
		"receivers::k8s_job::pod_events: perhaps",
		"receivers::k8s_job::timeout: 30",
		"receivers::k8s_job::initial_delay: 5",
		"receivers::k8s_job::namespace: misspelt",

		"receivers::node_state::auth_type: password",
		"receivers::node_state::namespaces: ['*']",
		"receivers::node_state::source: lldp",
		"receivers::node_state::interface_type: bond",
		"receivers::node_state::sources: misspelt",

		"processors::lifecycle::stability_delay: -1s",
		"processors::lifecycle::stability_delay: soon",
		"processors::lifecycle::stability_delay: 10",
		"processors::lifecycle::max_wait: 1s",
		"processors::lifecycle::pending_timeout: -1s",
		"processors::lifecycle::image_pull_timeout: -1s",
		"processors::lifecycle::node_grace_period: -1s",
		"processors::lifecycle::retention: 0s",
		"processors::lifecycle::refresh_interval: -1s",
		"processors::lifecycle::storage: not an id",
		"processors::lifecycle::stability: misspelt",

		"exporters::cloudvision::endpoint: ''",
		"exporters::cloudvision::endpoint: ftp://localhost",
		"exporters::cloudvision::token: ''",
		"exporters::cloudvision::token_file: /besides/the/token",
		"exporters::cloudvision::auth: {authenticator: bearertokenauth}",
		"exporters::cloudvision::allocation: rack",
		"exporters::cloudvision::timeout: -1s",
		"exporters::cloudvision::timeout: 30",
		"exporters::cloudvision::tls: {min_version: '9'}",
		"exporters::cloudvision::storage: not an id",
		"exporters::cloudvision::proxy_url: nowhere",
		"exporters::cloudvision::location: [west]",
		"exporters::cloudvision::max_concurrent_requests: 0",
		"exporters::cloudvision::max_outbox_keys: 0",
		"exporters::cloudvision::include_ipv6: perhaps",
		"exporters::cloudvision::qualify_node_names: perhaps",
		"exporters::cloudvision::dry_run: perhaps",
		"exporters::cloudvision::api_token: misspelt",
	} {
		t.Run(setting, func(t *testing.T) {
			path, _, _ := strings.Cut(setting, ": ")
			names := strings.Split(path, "::")[1:]
			output, err := validate(t, "", setting)
			require.Error(t, err, output)
			assert.Regexp(t, `(?s)\b`+strings.Join(names, `\b.*\b`)+`\b`, output, "the error must name the component and then the key")
		})
	}
}
