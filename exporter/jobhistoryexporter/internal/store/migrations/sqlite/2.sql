-- convert.go moves what the tables of version 1 have into those below, and then drops them.
DROP TABLE holders;
DROP TABLE macs;
DROP TABLE cables;
DROP INDEX runs_by_id;
DROP INDEX runs_by_uid;
DROP INDEX runs_by_name;
DROP INDEX runs_by_slot;
DROP INDEX runs_by_end;
DROP INDEX holdings_by_end;
DROP INDEX nodes_by_host;
DROP INDEX inventories_by_node;
DROP INDEX inventories_by_end;
ALTER TABLE runs RENAME TO runs_1;
ALTER TABLE holdings RENAME TO holdings_1;
ALTER TABLE nodes RENAME TO nodes_1;
ALTER TABLE inventories RENAME TO inventories_1;

-- Times are nanoseconds since 1970. A row stands from since until until, which is 2^63-1 while it is open.
-- Where a table has source and number, they are those of the record that last spoke of the row.
-- The tables horizon and slots stay as they are.

-- One row: about what the rows and their indexes take in PostgreSQL. bytes leaves out the table addresses.
-- Only PostgreSQL counts that table's rows.
CREATE TABLE estimated_size (bytes BIGINT NOT NULL, addresses BIGINT NOT NULL);
INSERT INTO estimated_size VALUES (0, 0);

CREATE TABLE sources (
	id BIGINT PRIMARY KEY, cluster TEXT NOT NULL, name TEXT NOT NULL, subject TEXT NOT NULL,
	began BIGINT NOT NULL, heard BIGINT NOT NULL, retired BIGINT NOT NULL, progress TEXT NOT NULL
);
-- The times that each source has vouched for.
CREATE TABLE coverage (source BIGINT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL, PRIMARY KEY (source, until)) WITHOUT ROWID;

CREATE TABLE runs (
	id INTEGER PRIMARY KEY,
	cluster TEXT NOT NULL, run_id TEXT NOT NULL, uid TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL,
	queue TEXT NOT NULL, user_name TEXT NOT NULL, account TEXT NOT NULL, aliases TEXT NOT NULL,
	labels TEXT NOT NULL, tenant BOOLEAN NOT NULL,
	state TEXT NOT NULL, reason TEXT NOT NULL, started BIGINT NOT NULL, ended BIGINT NOT NULL, nodes BIGINT NOT NULL, nics BIGINT NOT NULL,
	described BIGINT NOT NULL, source BIGINT NOT NULL, number BIGINT NOT NULL, reports TEXT NOT NULL, from_events BOOLEAN NOT NULL,
	since BIGINT NOT NULL, until BIGINT NOT NULL, lower_name TEXT NOT NULL, slot BIGINT NOT NULL
);
CREATE UNIQUE INDEX runs_by_id ON runs (run_id, cluster);
CREATE INDEX runs_by_uid ON runs (uid) WHERE uid <> '';
CREATE INDEX runs_by_name ON runs (lower_name, cluster, namespace, since);
CREATE INDEX runs_by_slot ON runs (slot, since, until);
CREATE INDEX runs_by_end ON runs (until);
-- This finds the runs that have an alias.
CREATE TABLE aliases (alias TEXT NOT NULL, run BIGINT NOT NULL, PRIMARY KEY (alias, run)) WITHOUT ROWID;
CREATE INDEX aliases_of_run ON aliases (run);

-- One row is a pod's or a job's use of a node, with the NICs that it had for just that time. ip_bits is a Bloom filter of all its IPs.
CREATE TABLE holdings (
	id BIGINT NOT NULL, run BIGINT NOT NULL, node BIGINT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL, nic_count BIGINT NOT NULL,
	unconfirmed BIGINT NOT NULL, reported BIGINT NOT NULL, source BIGINT NOT NULL, number BIGINT NOT NULL, slot BIGINT NOT NULL,
	start_unseen BOOLEAN NOT NULL, end_unseen BOOLEAN NOT NULL, pod TEXT NOT NULL, holder TEXT NOT NULL, pod_ip TEXT NOT NULL,
	ip_bits BIGINT NOT NULL, nics BLOB NOT NULL
);
CREATE UNIQUE INDEX holdings_by_id ON holdings (id);
CREATE INDEX holdings_of_run ON holdings (run, until, since, node, nic_count);
CREATE INDEX holdings_by_node ON holdings (slot, node, until, since, run);
CREATE INDEX holdings_by_end ON holdings (until) WHERE until < 9223372036854775807;
CREATE INDEX holdings_by_pod ON holdings (pod) WHERE pod <> '';

CREATE TABLE nodes (
	id BIGINT PRIMARY KEY, cluster TEXT NOT NULL, name TEXT NOT NULL, first_report BIGINT NOT NULL,
	host TEXT NOT NULL, reports TEXT NOT NULL, source BIGINT NOT NULL, number BIGINT NOT NULL
) WITHOUT ROWID;
CREATE INDEX nodes_by_host ON nodes (host);

-- uncabled has a bit for the link layer of each fabric port whose switch is not known.
CREATE TABLE inventories (
	node BIGINT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL, uncabled BIGINT NOT NULL, nics BLOB NOT NULL, ports BLOB NOT NULL
);
CREATE UNIQUE INDEX inventories_by_node ON inventories (node, until);
CREATE INDEX inventories_by_end ON inventories (until);
CREATE INDEX inventories_uncabled ON inventories (until, since, uncabled, node) WHERE uncabled > 0;

-- These find the nodes that have had an address or a switch port. uses counts the holdings and inventories that have it.
CREATE TABLE addresses (
	kind BIGINT NOT NULL, address BIGINT NOT NULL, node BIGINT NOT NULL, uses BIGINT NOT NULL, PRIMARY KEY (kind, address, node)
) WITHOUT ROWID;
-- id is a hash of the columns from switch to planned. present counts the inventories that have not ended.
CREATE TABLE cables (
	host TEXT NOT NULL, id BIGINT NOT NULL, switch TEXT NOT NULL, chassis TEXT NOT NULL, port TEXT NOT NULL, alias TEXT NOT NULL,
	node BIGINT NOT NULL, nic TEXT NOT NULL, planned BOOLEAN NOT NULL, uses BIGINT NOT NULL, present BIGINT NOT NULL,
	PRIMARY KEY (host, id)
) WITHOUT ROWID;

-- The health of ports has a budget of its own. One row: about what its tables take, and the time by which some of it has been removed.
CREATE TABLE health_budget (bytes BIGINT NOT NULL, removed_until BIGINT NOT NULL);
INSERT INTO health_budget VALUES (0, 0);
-- Each node's newest report. reported is the report's own time, and received that of its record.
CREATE TABLE health_reports (node BIGINT PRIMARY KEY, reported BIGINT NOT NULL, received BIGINT NOT NULL, stopped BOOLEAN NOT NULL);
-- A period that is open lasts until its node's newest report.
CREATE TABLE port_periods (
	node BIGINT NOT NULL, port TEXT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL,
	rdma_only BOOLEAN NOT NULL, problem TEXT NOT NULL, lacks TEXT NOT NULL
);
CREATE INDEX port_periods_by_node ON port_periods (node, until);
CREATE INDEX port_periods_by_end ON port_periods (until);
-- seen is when the trouble was last seen. An episode is open for a while longer.
CREATE TABLE episodes (
	node BIGINT NOT NULL, port TEXT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL,
	kind TEXT NOT NULL, seen BIGINT NOT NULL, counter TEXT NOT NULL, amount BIGINT NOT NULL, threshold BIGINT NOT NULL
);
CREATE INDEX episodes_by_node ON episodes (node, until);
CREATE INDEX episodes_by_end ON episodes (until);
